package delegate

import (
	"context"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/firewall"
)

// AllowAndResume adds the firewall rule that one of a task's flags suggests to the repository, and resumes the task.
// The agent chose the host, so the rule reaches a private address only if an instance admin asks for that by private.
func (s *Tasks) AllowAndResume(ctx context.Context, by store.User, id, rule string, private bool) (task.Task, error) {
	t, _, err := s.Resumable(ctx, id)
	switch {
	case err != nil:
		return t, err
	case t.Phase.Over():
		return t, refuse.Conflict("This task is %s, so it cannot be resumed. "+
			"Add the rule in the repository's settings.", t.Phase)
	case !t.Suggests(rule):
		return t, refuse.Input("rule",
			"%q is not a rule that one of this task's flags suggests and that has yet to be allowed.",
			untrusted.Line(rule, 200))
	}
	repo, err := s.Repositories.Repository(ctx, t.Repo)
	if err != nil {
		return t, err
	}
	if !private || !access.IsAdmin(by) {
		if err := s.refusePrivate(ctx, by, t, rule); err != nil {
			return t, err
		}
	}
	err = s.Repositories.AllowBlocked(ctx, by, repo, rule, private, func() (err error) {
		t, err = s.Apply(ctx, id, "be resumed", task.RuleAllowed{Rule: rule, By: by.Name})
		return err
	})
	return t, err
}

// refusePrivate refuses a rule for a private address, with which the agent would only be blocked again. It marks the
// flag, so that the task's page offers what would work.
func (s *Tasks) refusePrivate(ctx context.Context, by store.User, t task.Task, rule string) error {
	if !t.KnowsPrivate(rule) {
		connection, err := s.Settings.GitHub(ctx)
		if err != nil || !firewall.NeedsAdmin(ctx, s.Resolver, connection.URL, rule) {
			return err
		}
		if _, err := s.Apply(ctx, t.ID, "be resumed", task.HostFoundPrivate{Rule: rule}); err != nil {
			return err
		}
	}
	next := "Only an admin of Handoff can allow it."
	if access.IsAdmin(by) {
		next = "To allow it all the same, choose “Allow the internal host and resume”, or send private to the API."
	}
	return refuse.Input("", "%s is on a private network, so nothing was allowed or resumed. %s", rule, next)
}
