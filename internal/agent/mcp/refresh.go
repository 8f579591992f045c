package mcp

import (
	"context"
	"reflect"

	"github.com/handoff/handoff/internal/fault"
)

// Refresh lists the server's tools again if they may have changed, and returns how often they have. If the server does
// not answer, the last list stays. Call it after [Server.Tools] has succeeded.
func (s *Server) Refresh(ctx context.Context) (revision int) {
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	known := s.catalog.Load()
	if !s.outdated.Swap(false) {
		return known.revision
	}
	var listed catalog
	err := fault.CatchPanic(func() error {
		ctx, cancel := context.WithTimeout(ctx, min(s.callLimit, defaultStartLimit))
		defer cancel()
		c, err := s.connection(ctx)
		if err == nil {
			listed, err = listTools(ctx, c.session, s.config, s.pool.clean)
		}
		return err
	})
	if err != nil || reflect.DeepEqual(listed.tools, known.tools) {
		return known.revision
	}
	listed.revision = known.revision + 1
	s.catalog.Store(&listed)
	return listed.revision
}

// suspectChange has the tools listed again, if the server says that their list can change.
func (c *connection) suspectChange() {
	if can := c.session.InitializeResult().Capabilities; can != nil && can.Tools != nil && can.Tools.ListChanged {
		c.toolsChanged()
	}
}
