package workspace

// DisableOverlays makes the manager behave as it does on a machine that cannot mount overlays.
func (m *Manager) DisableOverlays() { m.overlaysWork = func() bool { return false } }
