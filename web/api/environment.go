package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

type environmentSettings struct {
	RootFilesystem string `json:"root_filesystem" doc:"An unpacked container image on the workers, or empty"`
}

type setupTest struct {
	BaseRef string `json:"base_ref,omitempty"`
}

func (h *handlers) routeEnvironmentAPI(api huma.API) {
	const route = "/api/repos/{owner}/{repo}/environment"
	register(api, operation("GET "+route, httpx.RepoAdmin, http.StatusOK, "Get an environment"),
		func(ctx context.Context, in *RepositoryPath) (environmentSettings, error) {
			repo, err := h.repositories.Repository(ctx, in.name())
			return environmentSettings{repo.RootFilesystem}, err
		})
	register(api, operation("PUT "+route, httpx.RepoAdmin, http.StatusOK, "Set an environment"),
		func(ctx context.Context, in *struct {
			RepositoryPath
			Body environmentSettings
		}) (environmentSettings, error) {
			repo, err := h.repositories.SetRootFilesystem(ctx, httpx.VisitorIn(ctx).User, in.name(),
				in.Body.RootFilesystem)
			return environmentSettings{repo.RootFilesystem}, err
		})
	registerTask(h, api, operation("POST "+route+"/test", httpx.RepoAdmin, http.StatusCreated, "Test setup steps"),
		func(ctx context.Context, in *struct {
			RepositoryPath
			Body setupTest
		}) (task.Task, error) {
			return h.tasks.TestSetup(ctx, httpx.VisitorIn(ctx).User, in.name(), in.Body.BaseRef)
		})
}
