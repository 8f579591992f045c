package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

// environmentSettings is both the answer and the request, in which a field that is left out keeps its value.
type environmentSettings struct {
	Image            *string `json:"image,omitempty" doc:"An OCI reference, worker, or empty for the instance's choice"`
	RegistryUsername *string `json:"registry_username,omitempty" doc:"For the registry. Empty removes the login"`
	RegistryPassword *string `json:"registry_password,omitempty" writeOnly:"true"`
	RootFilesystem   *string `json:"root_filesystem,omitempty" doc:"An unpacked image on the workers, or empty"`

	MemoryMiB *int64   `json:"memory_mib,omitempty" doc:"For one task. The worker's limit applies if lower, or if 0"`
	Processes *int64   `json:"processes,omitempty" doc:"With threads. The worker's limit applies if lower, or if 0"`
	CPUs      *float64 `json:"cpus,omitempty" doc:"For one task. The worker's limit applies if lower, or if 0"`
	DiskMiB   *int64   `json:"disk_mib,omitempty" doc:"For one task. The worker's limit applies if lower, or if 0"`
}

func environmentOf(repo store.Repository) environmentSettings {
	return environmentSettings{
		Image:            &repo.Image,
		RegistryUsername: &repo.Credential.Image.Username,
		RootFilesystem:   &repo.RootFilesystem,
		MemoryMiB:        &repo.Resources.MemoryMiB,
		Processes:        &repo.Resources.Processes,
		CPUs:             &repo.Resources.CPUs,
		DiskMiB:          &repo.Resources.DiskMiB,
	}
}

func (e environmentSettings) change() admin.EnvironmentChange {
	return admin.EnvironmentChange{
		Image:            e.Image,
		RegistryUsername: e.RegistryUsername,
		RegistryPassword: e.RegistryPassword,
		RootFilesystem:   e.RootFilesystem,
		Resources: admin.ResourcesChange{
			MemoryMiB: e.MemoryMiB, Processes: e.Processes, CPUs: e.CPUs, DiskMiB: e.DiskMiB,
		},
	}
}

type setupTest struct {
	BaseRef string `json:"base_ref,omitempty"`
}

func (h *handlers) routeEnvironmentAPI(api huma.API) {
	const route = "/api/repos/{owner}/{repo}/environment"
	register(api, operation("GET "+route, httpx.RepoAdmin, http.StatusOK, "Get an environment"),
		func(ctx context.Context, in *RepositoryPath) (environmentSettings, error) {
			repo, err := h.repositories.Repository(ctx, in.name())
			return environmentOf(repo), err
		})
	register(api, operation("PUT "+route, httpx.RepoAdmin, http.StatusOK, "Set an environment"),
		func(ctx context.Context, in *struct {
			RepositoryPath
			Body environmentSettings
		}) (environmentSettings, error) {
			repo, err := h.repositories.ChangeEnvironment(ctx, httpx.VisitorIn(ctx).User, in.name(), in.Body.change())
			return environmentOf(repo), err
		})
	registerTask(h, api, operation("POST "+route+"/test", httpx.RepoAdmin, http.StatusCreated, "Test setup steps"),
		func(ctx context.Context, in *struct {
			RepositoryPath
			Body setupTest
		}) (task.Task, error) {
			return h.tasks.TestSetup(ctx, httpx.VisitorIn(ctx).User, in.name(), in.Body.BaseRef)
		})
	registerTask(h, api, operation("POST "+route+"/write", httpx.RepoAdmin, http.StatusCreated, "Write setup steps"),
		func(ctx context.Context, in *RepositoryPath) (task.Task, error) {
			return h.tasks.WriteSetup(ctx, httpx.VisitorIn(ctx).User, in.name())
		})
	registerTask(h, api,
		operation("POST "+route+"/baseline", httpx.RepoAdmin, http.StatusCreated, "Check the default branch"),
		func(ctx context.Context, in *RepositoryPath) (task.Task, error) {
			return h.tasks.StartBaseline(ctx, httpx.VisitorIn(ctx).User, in.name())
		})
}
