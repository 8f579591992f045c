package web

import (
	"net/url"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/github/mcpserver"
)

type mcpView struct {
	*tabView
	Form    *form
	Servers []admin.ServerReview
	// Toolsets are the optional ones, and none for plain git.
	Toolsets []string
}

func (s *server) mcpTab(c *gin.Context, v *tabView) (any, error) {
	repo, err := s.repositories.Repository(c.Request.Context(), string(v.Scope))
	if err != nil {
		return nil, err
	}
	values := url.Values{"mcp_configuration": {repo.MCPConfiguration}, "github_toolsets": repo.GitHubToolsets}
	view := mcpView{tabView: v, Form: v.restore(c, newForm(c, "mcp", values))}
	if repo.OnGitHub() {
		view.Toolsets = mcpserver.OptionalToolsets
	}
	view.Servers, err = s.repositories.ReviewServers(c.Request.Context(), repo)
	return view, err
}

func (s *server) saveMCP(c *gin.Context, v *tabView) (err error) {
	if v.action == "import" {
		v.Notes, err = s.repositories.ImportCopilotSettings(c.Request.Context(), visitorOf(c).User, string(v.Scope))
		return err
	}
	text := c.PostForm("mcp_configuration")
	change := admin.RepositoryChange{
		MCPConfiguration: &text,
		GitHubToolsets:   new(c.PostFormArray("github_toolsets")),
	}
	_, err = s.repositories.UpdateRepository(c.Request.Context(), visitorOf(c).User, string(v.Scope), change)
	if err == nil {
		v.Notes = admin.MCPNotes(text)
	}
	return err
}

type registryView struct {
	*tabView
	admin.RegistryPage
	Search, Cursor string
}

func (s *server) registryTab(c *gin.Context, v *tabView) (_ any, err error) {
	view := registryView{tabView: v, Search: c.Query("search"), Cursor: c.Query("cursor")}
	view.RegistryPage, err = s.repositories.BrowseRegistry(c.Request.Context(), string(v.Scope), view.Search,
		view.Cursor)
	return view, err
}

func (s *server) addFromRegistry(c *gin.Context, v *tabView) error {
	v.next = v.Base() + "/mcp?saved=server"
	return s.repositories.AddFromRegistry(c.Request.Context(), visitorOf(c).User, string(v.Scope), c.PostForm("name"),
		c.PostForm("version"))
}
