package resource

import (
	"context"

	"github.com/handoff/handoff/internal/registry"
)

// Catalogue is the instance's own list of MCP servers.
type Catalogue struct {
	Published bool            `json:"published"`
	URL       string          `json:"url" doc:"The registry address to give to clients"`
	Servers   []registry.Item `json:"servers"`
}

// LoadCatalogue returns the catalogue, whether or not it is published.
func (s *Service) LoadCatalogue(ctx context.Context) (loaded Catalogue, err error) {
	loaded.URL = s.settings.Env.PublicURL
	loaded.Published, err = s.settings.CataloguePublished(ctx)
	if err != nil {
		return loaded, err
	}
	loaded.Servers, err = s.store.Catalogue(ctx)
	return loaded, err
}
