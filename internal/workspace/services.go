package workspace

import (
	"path/filepath"

	"github.com/handoff/handoff/internal/workspace/services"
)

// servicesDir is the part of a workspace, and of a prepared environment, that holds the services' data.
const servicesDir = "services"

// addServices puts the workspace's sandboxes on the same network as its services.
func (w *Workspace) addServices(c Checkout) (err error) {
	if c.ServicesOfAnother != nil {
		w.spec.LAN = c.ServicesOfAnother.LAN()
		w.spec.IsShielded = true
		return nil
	}
	options := services.Options{Services: c.Services, Launcher: w.launcher, Dir: filepath.Join(w.dir, servicesDir)}
	options.Share = w.spec.Share
	if c.From != nil {
		options.Saved = filepath.Join(c.From.Dir, servicesDir)
	}
	w.Services, err = services.New(options)
	w.spec.LAN = w.Services.LAN()
	return err
}
