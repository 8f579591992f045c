package pages

import (
	"net/url"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/web/internal/resource"
)

type catalogueView struct {
	*tabView
	resource.Catalogue
	Form *form
}

func (h *tabHandlers) catalogueTab(c *gin.Context, v *tabView) (any, error) {
	loaded, err := h.resources.LoadCatalogue(c.Request.Context())
	return catalogueView{v, loaded, v.restore(c, newForm(c, "server", url.Values{}))}, err
}

func (h *tabHandlers) saveCatalogue(c *gin.Context, v *tabView) error {
	ctx := c.Request.Context()
	switch v.action {
	case "publish", "withdraw":
		return h.instance.PublishCatalogue(ctx, v.action == "publish")
	case "remove":
		return h.instance.RemoveFromCatalogue(ctx, c.PostForm("name"), c.PostForm("version"))
	default:
		server, err := h.instance.AddToCatalogue(ctx, c.PostForm("server"))
		if err == nil {
			v.Notes = admin.CatalogueNotes(c.PostForm("server"), server)
		}
		return err
	}
}
