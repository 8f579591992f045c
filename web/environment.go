package web

import (
	"context"
	"net/http"
	"net/url"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/task"
)

type environmentView struct {
	*tabView
	Test, Root *form
}

func (s *server) environmentTab(c *gin.Context, v *tabView) (any, error) {
	repo, err := s.repositories.Repository(c.Request.Context(), string(v.Scope))
	return environmentView{
		tabView: v,
		Test:    v.restore(c, newForm(c, "test", url.Values{"base_ref": {repo.DefaultBranch}})),
		Root:    v.restore(c, newForm(c, "root", url.Values{"root_filesystem": {repo.RootFilesystem}})),
	}, err
}

func (s *server) saveEnvironment(c *gin.Context, v *tabView) error {
	ctx := c.Request.Context()
	by := visitorOf(c).User
	if v.action == "root" {
		_, err := s.repositories.SetRootFilesystem(ctx, by, string(v.Scope), c.PostForm("root_filesystem"))
		return err
	}
	t, err := s.tasks.TestSetup(ctx, by, string(v.Scope), c.PostForm("base_ref"))
	v.next = "/tasks/" + t.ID
	return err
}

type environmentSettings struct {
	RootFilesystem string `json:"root_filesystem" doc:"An unpacked container image on the workers, or empty"`
}

type setupTest struct {
	BaseRef string `json:"base_ref,omitempty"`
}

func (s *server) routeEnvironmentAPI(api huma.API) {
	const route = "/api/repos/{owner}/{repo}/environment"
	register(api, operation("GET "+route, repoAdmin, http.StatusOK, "Get an environment"),
		func(ctx context.Context, in *RepositoryPath) (environmentSettings, error) {
			repo, err := s.repositories.Repository(ctx, in.name())
			return environmentSettings{repo.RootFilesystem}, err
		})
	register(api, operation("PUT "+route, repoAdmin, http.StatusOK, "Set an environment"),
		func(ctx context.Context, in *struct {
			RepositoryPath
			Body environmentSettings
		}) (environmentSettings, error) {
			repo, err := s.repositories.SetRootFilesystem(ctx, visitorIn(ctx).User, in.name(), in.Body.RootFilesystem)
			return environmentSettings{repo.RootFilesystem}, err
		})
	registerTask(s, api, operation("POST "+route+"/test", repoAdmin, http.StatusCreated, "Test setup steps"),
		func(ctx context.Context, in *struct {
			RepositoryPath
			Body setupTest
		}) (task.Task, error) {
			return s.tasks.TestSetup(ctx, visitorIn(ctx).User, in.name(), in.Body.BaseRef)
		})
}
