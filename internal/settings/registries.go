package settings

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/registry"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/store"
)

// Registry is a list of MCP servers: a remote registry.Client, or Handoff's own catalogue.
type Registry interface {
	List(ctx context.Context, search, cursor string, limit int) (items []registry.Item, next string, err error)
	Get(ctx context.Context, name, version string) (registry.Item, error)
	Lists(ctx context.Context, name string) (bool, error)
}

// Registry returns the registry at an address. "" is Handoff's own catalogue, published or not.
func (s *Settings) Registry(address string) Registry {
	if address == "" {
		return ownCatalogue{store: s.Store}
	}
	return registry.Client{URL: address}
}

// RegistryLists returns a function that reports whether a registry lists a server, for policy.Stack.Server.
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

// PublicCatalogue returns the catalogue as anyone may read it, or registry.ErrUnpublished. It leaves out any entry
// that contains the value of a secret, which can happen when the secret is stored after the entry.
func (s *Settings) PublicCatalogue(ctx context.Context) ([]registry.Item, error) {
	published, err := s.CataloguePublished(ctx)
	if err != nil {
		return nil, err
	}
	if !published {
		return nil, registry.ErrUnpublished
	}
	mask, err := s.InstanceMasker(ctx)
	if err != nil {
		return nil, err
	}
	items, err := s.Store.Catalogue(ctx)
	return slices.DeleteFunc(items, func(item registry.Item) bool { return HoldsSecret(item.Server, mask) }), err
}

// HoldsSecret reports whether the JSON form of a value contains a secret that mask hides.
func HoldsSecret(value any, mask func(string) string) bool {
	encoded, err := json.Marshal(value)
	return err != nil || secret.InJSON(encoded, mask)
}

// ownCatalogue is Handoff's own catalogue as a Registry.
type ownCatalogue struct{ store *store.Store }

// List returns one page of servers, sorted by name. The cursor is the last name of the page before.
func (c ownCatalogue) List(ctx context.Context, search, cursor string, limit int) ([]registry.Item, string, error) {
	items, err := c.store.Catalogue(ctx)
	items = slices.DeleteFunc(items, func(item registry.Item) bool {
		name := item.Server.Name
		return !item.Meta.Official.IsLatest || name <= cursor ||
			!strings.Contains(strings.ToLower(name), strings.ToLower(search))
	})
	// Sorting here gives the byte order that the cursor needs. SQLite and PostgreSQL would sort differently.
	slices.SortFunc(items, func(a, b registry.Item) int { return strings.Compare(a.Server.Name, b.Server.Name) })
	if limit <= 0 || len(items) <= limit {
		return items, "", err
	}
	return items[:limit], items[limit-1].Server.Name, err
}

func (c ownCatalogue) Get(ctx context.Context, name, version string) (registry.Item, error) {
	items, err := c.store.Catalogue(ctx)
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
