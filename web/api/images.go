package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

type instanceImage struct {
	Image string `json:"image" doc:"An OCI reference, or worker for the worker's toolchains. Empty until it is chosen"`
}

type registryLogin struct {
	Registry string `json:"registry" doc:"A host, such as ghcr.io"`
	Username string `json:"username"`
}

type imageSettings struct {
	Image  string          `json:"image"`
	Logins []registryLogin `json:"logins"`
}

type newRegistryLogin struct {
	Username string `json:"username"`
	Password string `json:"password" doc:"Stored encrypted, and never shown"`
}

// imageOffer is there if a repository's setup steps need more than the worker's toolchains.
type imageOffer struct {
	Reason string   `json:"reason"`
	Images []string `json:"images" doc:"The Ubuntu runner image, and that of the repository's dev container"`
}

type suggestedImages struct {
	Offer *imageOffer `json:"suggested_images,omitempty"`
}

func (h *handlers) routeImagesAPI(api huma.API) {
	register(api, operation("GET /api/images", httpx.AdminOnly, http.StatusOK, "Get the instance's image and logins"),
		func(ctx context.Context, _ *struct{}) (imageSettings, error) { return h.loadImages(ctx) })
	register(api, operation("PUT /api/images", httpx.AdminOnly, http.StatusOK, "Choose the instance's image"),
		func(ctx context.Context, in *struct{ Body instanceImage }) (imageSettings, error) {
			if err := h.instance.ChooseImage(ctx, in.Body.Image); err != nil {
				return imageSettings{}, err
			}
			return h.loadImages(ctx)
		})
	const login = "/api/images/logins/{registry}"
	register(api, operation("PUT "+login, httpx.AdminOnly, http.StatusOK, "Store a registry's login"),
		func(ctx context.Context, in *struct {
			Registry string `path:"registry"`
			Body     newRegistryLogin
		}) (imageSettings, error) {
			if err := h.instance.SaveRegistryLogin(ctx, in.Registry, in.Body.Username, in.Body.Password); err != nil {
				return imageSettings{}, err
			}
			return h.loadImages(ctx)
		})
	huma.Register(api, operation("DELETE "+login, httpx.AdminOnly, http.StatusNoContent, "Remove a registry's login"),
		func(ctx context.Context, in *struct {
			Registry string `path:"registry"`
		}) (*struct{}, error) {
			return nil, h.instance.RemoveRegistryLogin(ctx, in.Registry)
		})
	register(api, operation("GET /api/repos/{owner}/{repo}/suggested-images", httpx.RepoAdmin, http.StatusOK,
		"Suggest images for setup steps that need one"),
		func(ctx context.Context, in *RepositoryPath) (suggestedImages, error) {
			offer, err := h.offerImage(ctx, in.name())
			return suggestedImages{offer}, err
		})
}

func (h *handlers) loadImages(ctx context.Context) (imageSettings, error) {
	stored, err := h.settings.Images(ctx)
	logins := httpx.ListOf(stored.Logins,
		func(login store.RegistryLogin) registryLogin { return registryLogin{login.Registry, login.Username} })
	return imageSettings{Image: stored.Default, Logins: logins}, err
}

func (h *handlers) offerImage(ctx context.Context, repo string) (*imageOffer, error) {
	found, err := h.repositories.OfferImage(ctx, repo)
	if found == nil {
		return nil, err
	}
	offer := &imageOffer{Reason: found.Reason, Images: []string{admin.RunnerImage}}
	if found.Devcontainer != "" {
		offer.Images = append(offer.Images, found.Devcontainer)
	}
	return offer, err
}
