package environment

import (
	"cmp"
	"context"
)

// Recipe is a hash of the settings, the image and the setup steps that go into this source's workspaces. It
// knows images by their references, so that a task can keep its workspace, and the images under it, when a tag moves.
func (s *Source) Recipe(ctx context.Context) (string, error) {
	if err := s.chooseBase(ctx, s.Manager.Images.Get); err != nil {
		return "", err
	}
	err := s.chooseServices(ctx)
	return s.recipeWith(cmp.Or(s.base.reference, s.base.id()), s.services.references()), err
}

// MoveHold passes the prepared environment that s uses to next. A workspace can then outlive the source that made it,
// and next's further workspaces have the same tools. Any workspace that next has made must be closed.
func (s *Source) MoveHold(next *Source) {
	next.Close()
	next.Manager = s.Manager
	next.held = s.held
	next.kept = s.kept
	next.caches = s.caches
	next.base = s.base
	next.services = s.services
	s.held = nil
	s.caches = nil
	s.base = base{}
	s.services = serviceSet{}
}
