package delegate

import (
	"context"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// AllowAndResume adds the firewall rule that one of a task's flags suggests to the repository, and resumes the task.
// The agent chose the host, so the rule reaches public addresses only, even if an admin allows it.
func (s *Tasks) AllowAndResume(ctx context.Context, by store.User, id, rule string) (task.Task, error) {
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
	if err := s.Repositories.AddRules(ctx, repo, []string{rule}); err != nil {
		return t, err
	}
	return s.Apply(ctx, id, "be resumed", task.RuleAllowed{Rule: rule, By: by.Name})
}
