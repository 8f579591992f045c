package pages

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

const imageOfferRoute = "/repos/:owner/:repo/suggested-images"

// The choices of an image's menu, beside admin.RunnerImage.
const workerImage, instanceImage, otherImage = "worker", "instance", "other"

// describeImage names a setting for people.
func describeImage(image string) string {
	switch image {
	case "", workerImage:
		return "The worker's own toolchains, without sudo"
	case admin.RunnerImage:
		return "Ubuntu runner image, " + admin.RunnerSize + " to download"
	}
	return image
}

// fillImage gives a form its menu of images. An empty image selects the instance's choice, which the caller adds.
func fillImage(f *form, image string) {
	f.choices["choice"] = []string{admin.RunnerImage, workerImage, otherImage}
	f.labels = map[string]map[string]string{"choice": {
		admin.RunnerImage: describeImage(admin.RunnerImage),
		workerImage:       describeImage(workerImage),
		otherImage:        "Another image, named below",
	}}
	f.values.Set("choice", cmp.Or(image, instanceImage))
	if image != "" && image != workerImage && image != admin.RunnerImage {
		f.values.Set("choice", otherImage)
		f.values.Set("image", image)
	}
	f.values.Set("was", f.Value("image"))
}

// postedImage reads that menu. A name that was just typed counts, even if the menu was left as it was.
func postedImage(c *gin.Context) (string, error) {
	choice := c.PostForm("choice")
	named := strings.TrimSpace(c.PostForm("image"))
	switch {
	case choice == otherImage && named == "":
		return "", refuse.Input("image", "Name the image, such as node:22 or ghcr.io/acme/build:1.")
	case choice == otherImage || named != "" && named != c.PostForm("was"):
		return named, nil
	case choice == instanceImage:
		return "", nil
	}
	return choice, nil
}

// imagesView is the instance's image and its logins, without their passwords.
type imagesView struct {
	IsChosen bool
	Logins   []store.RegistryLogin
}

func (h *settingsHandlers) loadImages(ctx context.Context, view *settingsView) error {
	stored, err := h.settings.Images(ctx)
	for _, login := range stored.Logins {
		login.Password = ""
		view.Images.Logins = append(view.Images.Logins, login)
	}
	view.Images.IsChosen = stored.Default != ""
	f := view.Forms["image"]
	fillImage(f, cmp.Or(stored.Default, admin.RunnerImage))
	if h.settings.Env.Image != "" {
		f.fixed["choice"] = "Fixed by the server's environment."
		f.fixed["image"] = f.fixed["choice"]
	}
	return err
}

func (h *settingsHandlers) chooseImage(c *gin.Context) error {
	image, err := postedImage(c)
	if err != nil {
		return err
	}
	return h.instance.ChooseImage(c.Request.Context(), image)
}

func (h *settingsHandlers) saveRegistryLogin(c *gin.Context) error {
	return h.instance.SaveRegistryLogin(c.Request.Context(),
		c.PostForm("registry"), c.PostForm("username"), c.PostForm("password"))
}

func (h *settingsHandlers) removeRegistryLogin(c *gin.Context) error {
	return h.instance.RemoveRegistryLogin(c.Request.Context(), c.PostForm("registry"))
}

// LastEnabled is the name of the repository that was added or switched most recently.
func (v settingsView) LastEnabled() string {
	var last store.Repository
	for _, repo := range v.Repositories {
		if repo.EnabledAt.After(last.EnabledAt) {
			last = repo.Repository
		}
	}
	return last.Name
}

// showImageOffer loads after its page, because it has to read git. A failure to do so is shown elsewhere on the page.
func (h *tabHandlers) showImageOffer(c *gin.Context) error {
	view := struct {
		*admin.ImageOffer
		Scope                    store.Scope
		CSRF, Runner, RunnerSize string
	}{
		Scope: httpx.ScopeIn(c.Param), CSRF: httpx.VisitorOf(c).CSRF(),
		Runner: admin.RunnerImage, RunnerSize: admin.RunnerSize,
	}
	view.ImageOffer, _ = h.repositories.OfferImage(c.Request.Context(), string(view.Scope))
	return h.html.fragment(c, http.StatusOK, "image-offer", view)
}
