package environment

// Recipe is a hash of the settings and the setup steps that go into this source's workspaces.
func (s *Source) Recipe() string { return s.recipe() }

// MoveHold passes the prepared environment that s uses to next. A workspace can then outlive the source that made it,
// and next's further workspaces have the same tools. Any workspace that next has made must be closed.
func (s *Source) MoveHold(next *Source) {
	next.Close()
	next.Manager = s.Manager
	next.held = s.held
	next.kept = s.kept
	s.held = nil
}
