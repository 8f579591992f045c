package settings

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/registry"
	"github.com/handoff/handoff/internal/secret"
)

// Registry is somewhere to find MCP servers. Its methods are those of registry.Client.
type Registry interface {
	List(ctx context.Context, search, cursor string, limit int) (items []registry.Item, next string, err error)
	Get(ctx context.Context, name, version string) (registry.Item, error)
	Lists(ctx context.Context, name string) (bool, error)
}

// Registry returns the registry at an address. "" is Handoff's own catalogue, published or not.
func (s *Settings) Registry(address string) Registry {
	if address == "" {
		return ownCatalogue{s}
	}
	return registry.Client{URL: address}
}

// RegistryLists returns what policy.Stack.Server needs to ask registries.
func (s *Settings) RegistryLists(ctx context.Context) func(registryURL, name string) (bool, error) {
	return func(registryURL, name string) (bool, error) { return s.Registry(registryURL).Lists(ctx, name) }
}

// CataloguePublished reports whether anyone may read the catalogue.
func (s *Settings) CataloguePublished(ctx context.Context) (published bool, err error) {
	err = s.Store.Setting(ctx, "catalogue", &published)
	return published, err
}

// PublishCatalogue opens the catalogue to everyone, or closes it.
func (s *Settings) PublishCatalogue(ctx context.Context, published bool) error {
	return s.Store.SaveSetting(ctx, "catalogue", published)
}

// PublicCatalogue returns what anyone may read, or registry.ErrUnpublished. It leaves out an entry
// that holds what has since become a secret.
func (s *Settings) PublicCatalogue(ctx context.Context) ([]registry.Item, error) {
	if published, err := s.CataloguePublished(ctx); err != nil {
		return nil, err
	} else if !published {
		return nil, registry.ErrUnpublished
	}
	mask, err := s.InstanceMasker(ctx)
	if err != nil {
		return nil, err
	}
	items, err := s.Store.Catalogue(ctx)
	return slices.DeleteFunc(items, func(item registry.Item) bool { return HoldsSecret(item.Server, mask) }), err
}

// HoldsSecret reports whether mask hides anything in a value's JSON.
func HoldsSecret(value any, mask func(string) string) bool {
	encoded, err := json.Marshal(value)
	return err != nil || secret.InJSON(encoded, mask)
}

type ownCatalogue struct{ *Settings }

// List takes the last name of a page as its cursor.
func (c ownCatalogue) List(ctx context.Context, search, cursor string, limit int) ([]registry.Item, string, error) {
	items, err := c.Store.Catalogue(ctx)
	items = slices.DeleteFunc(items, func(item registry.Item) bool {
		name := item.Server.Name
		return !item.Meta.Official.IsLatest || name <= cursor ||
			!strings.Contains(strings.ToLower(name), strings.ToLower(search))
	})
	// The databases collate differently, and the cursor compares bytes.
	slices.SortFunc(items, func(a, b registry.Item) int { return strings.Compare(a.Server.Name, b.Server.Name) })
	if limit <= 0 || len(items) <= limit {
		return items, "", err
	}
	return items[:limit], items[limit-1].Server.Name, err
}

func (c ownCatalogue) Get(ctx context.Context, name, version string) (registry.Item, error) {
	items, err := c.Store.Catalogue(ctx)
	if err != nil {
		return registry.Item{}, err
	}
	for _, item := range items {
		if item.Server.Name == name && (version == "" || version == registry.Latest || version == item.Server.Version) {
			return item, nil
		}
	}
	return registry.Item{}, registry.ErrNotFound
}

func (c ownCatalogue) Lists(ctx context.Context, name string) (bool, error) {
	_, err := c.Get(ctx, name, registry.Latest)
	if errors.Is(err, registry.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
