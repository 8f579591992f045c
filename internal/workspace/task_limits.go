package workspace

import (
	"cmp"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/limits"
)

func (w *Workspace) joinLimits(m *Manager, c Checkout) (err error) {
	w.spec.Share, err = m.Limits.Join(cmp.Or(c.Task, w.dir), w.dir, c.Limits)
	return err
}

// SetLimits changes the limits of the workspace's task.
func (w *Workspace) SetLimits(to task.Resources) error { return w.spec.Share.Set(to) }

// Breaches tells of the limits that the workspace's task passes from now on.
func (w *Workspace) Breaches() *limits.Breaches { return w.spec.Share.Breaches() }
