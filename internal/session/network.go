package session

import (
	"context"

	"github.com/handoff/handoff/internal/environment"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/workspace/firewall"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// openNetworks decides where each of the task's sandboxes may go.
func (s *session) openNetworks(ctx context.Context, source *environment.Source) error {
	connection, err := s.Settings.GitHub(ctx)
	if err != nil {
		return err
	}
	listed := firewall.Policy{Recommended: true, GitHubURL: connection.URL}
	public := listed
	public.Open = true
	s.network, s.serverNetwork = s.Firewall.Network(listed, nil), s.Firewall.Network(public, nil)
	source.SetupNetwork = func(func(event.Payload)) (sandbox.Network, func()) { return s.Firewall.Network(public, nil), func() {} }
	return nil
}
