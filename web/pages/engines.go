package pages

import (
	"net/url"
	"os/exec"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/settings"
)

type enginesView struct {
	*tabView
	Engines []settings.Engine
	Add     *form
}

// Lacks reports whether this node has no such program. A separate worker may still have it.
func (enginesView) Lacks(e settings.Engine) bool {
	_, err := exec.LookPath(e.Command[0])
	return err != nil
}

func (h *tabHandlers) enginesTab(c *gin.Context, v *tabView) (any, error) {
	engines, err := h.settings.Engines(c.Request.Context())
	add := newForm(c, "add", url.Values{})
	add.choices["kind"] = admin.EngineKinds
	return enginesView{v, engines, v.restore(c, add)}, err
}

func (h *tabHandlers) saveEngine(c *gin.Context, v *tabView) error {
	ctx := c.Request.Context()
	if v.action == "remove" {
		return h.instance.RemoveEngine(ctx, c.PostForm("name"))
	}
	engine := settings.Engine{Name: c.PostForm("name"), Kind: c.PostForm("kind")}
	for line := range strings.Lines(c.PostForm("command")) {
		if item := strings.TrimSpace(line); item != "" {
			engine.Command = append(engine.Command, item)
		}
	}
	_, err := h.instance.SaveEngine(ctx, engine)
	return err
}

// offerEngines lets a form choose an engine, if an admin has added any.
func offerEngines(f *form, engines []settings.Engine) {
	if len(engines) == 0 {
		return
	}
	f.choices["engine"] = []string{"", settings.BuiltInEngine}
	f.labels["engine"] = map[string]string{"": "As the repository is set", settings.BuiltInEngine: "The built-in agent"}
	for _, engine := range engines {
		f.choices["engine"] = append(f.choices["engine"], engine.Name)
	}
}
