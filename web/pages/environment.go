package pages

import (
	"net/url"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/web/internal/httpx"
)

type environmentView struct {
	*tabView
	Test, Image, Root, Limits *form
}

func (h *tabHandlers) environmentTab(c *gin.Context, v *tabView) (any, error) {
	repo, err := h.repositories.Repository(c.Request.Context(), string(v.Scope))
	if err != nil {
		return nil, err
	}
	instance, err := h.settings.Images(c.Request.Context())
	image := newForm(c, "image", url.Values{"registry_username": {repo.Credential.Image.Username}})
	fillImage(image, repo.Image)
	image.choices["choice"] = append([]string{instanceImage}, image.choices["choice"]...)
	image.labels["choice"][instanceImage] = "Handoff's default: " + describeImage(instance.Default)
	if repo.RootFilesystem != "" {
		image.fixed["choice"] = "The repository has a root filesystem, which is used in place of an image."
	}
	return environmentView{
		Image:   v.restore(c, image),
		tabView: v,
		Limits:  v.restore(c, resourcesForm(c, repo.Resources)),
		Test:    v.restore(c, newForm(c, "test", url.Values{"base_ref": {repo.DefaultBranch}})),
		Root:    v.restore(c, newForm(c, "root", url.Values{"root_filesystem": {repo.RootFilesystem}})),
	}, err
}

func (h *tabHandlers) saveEnvironment(c *gin.Context, v *tabView) error {
	ctx := c.Request.Context()
	by := httpx.VisitorOf(c).User
	var change admin.EnvironmentChange
	switch v.action {
	case "image":
		image, err := postedImage(c)
		if err != nil {
			return err
		}
		change.Image = &image
		change.RegistryUsername = new(c.PostForm("registry_username"))
		// The form never shows the password, so an empty field keeps it.
		if password := c.PostForm("registry_password"); password != "" {
			change.RegistryPassword = &password
		}
	case "offer":
		change.Image = new(c.PostForm("image"))
		change.ImageIsSuggested = true
	case "limits":
		change.Resources = postedResources(c)
	case "root":
		change.RootFilesystem = new(c.PostForm("root_filesystem"))
	case "write":
		t, err := h.tasks.WriteSetup(ctx, by, string(v.Scope))
		v.next = "/tasks/" + t.ID
		return err
	case "baseline":
		_, err := h.tasks.StartBaseline(ctx, by, string(v.Scope))
		v.next = v.Base()
		return err
	default:
		t, err := h.tasks.TestSetup(ctx, by, string(v.Scope), c.PostForm("base_ref"))
		v.next = "/tasks/" + t.ID
		return err
	}
	_, err := h.repositories.ChangeEnvironment(ctx, by, string(v.Scope), change)
	return err
}
