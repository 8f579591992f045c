package pages

import (
	"net/url"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/github/mcpserver"
	"github.com/handoff/handoff/web/internal/httpx"
)

type mcpView struct {
	*tabView
	Form    *form
	Servers []admin.ServerReview
	// Toolsets are the optional toolsets of the built-in GitHub server. A plain git repository has none.
	Toolsets []string
}

func (h *tabHandlers) mcpTab(c *gin.Context, v *tabView) (any, error) {
	repo, err := h.repositories.Repository(c.Request.Context(), string(v.Scope))
	if err != nil {
		return nil, err
	}
	values := url.Values{"mcp_configuration": {repo.MCPConfiguration}, "github_toolsets": repo.GitHubToolsets}
	view := mcpView{tabView: v, Form: v.restore(c, newForm(c, "mcp", values))}
	if repo.OnGitHub() {
		view.Toolsets = mcpserver.OptionalToolsets
	}
	view.Servers, err = h.repositories.ReviewServers(c.Request.Context(), repo)
	return view, err
}

func (h *tabHandlers) saveMCP(c *gin.Context, v *tabView) (err error) {
	if v.action == "import" {
		v.Notes, err = h.repositories.ImportCopilotSettings(c.Request.Context(), httpx.VisitorOf(c).User,
			string(v.Scope))
		return err
	}
	text := c.PostForm("mcp_configuration")
	change := admin.RepositoryChange{
		MCPConfiguration: &text,
		GitHubToolsets:   new(c.PostFormArray("github_toolsets")),
	}
	_, err = h.repositories.UpdateRepository(c.Request.Context(), httpx.VisitorOf(c).User, string(v.Scope), change)
	if err != nil {
		return err
	}
	v.Notes = admin.MCPNotes(text)
	return nil
}

type registryView struct {
	*tabView
	admin.RegistryPage
	Search, Cursor string
}

func (h *tabHandlers) registryTab(c *gin.Context, v *tabView) (_ any, err error) {
	view := registryView{tabView: v, Search: c.Query("search"), Cursor: c.Query("cursor")}
	view.RegistryPage, err = h.repositories.BrowseRegistry(c.Request.Context(), string(v.Scope), view.Search,
		view.Cursor)
	return view, err
}

func (h *tabHandlers) addFromRegistry(c *gin.Context, v *tabView) error {
	v.next = v.Base() + "/mcp?saved=server"
	return h.repositories.AddFromRegistry(c.Request.Context(), httpx.VisitorOf(c).User, string(v.Scope),
		c.PostForm("name"), c.PostForm("version"))
}
