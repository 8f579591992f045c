package resource

import (
	"context"

	"github.com/handoff/handoff/internal/registry"
)

type Catalogue struct {
	Published bool            `json:"published"`
	URL       string          `json:"url" doc:"The registry address to give to clients"`
	Servers   []registry.Item `json:"servers"`
}

func (s *Service) LoadCatalogue(ctx context.Context, failure error) (loaded Catalogue, err error) {
	if failure != nil {
		return loaded, failure
	}
	loaded.URL = s.settings.Env.PublicURL
	loaded.Published, err = s.settings.CataloguePublished(ctx)
	if err == nil {
		loaded.Servers, err = s.store.Catalogue(ctx)
	}
	return loaded, err
}
