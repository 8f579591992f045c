package delegate

import (
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// AllowAndResume adds the rule that a task's flag suggests to its repository, and tells the agent.
// The agent chose the host, so the rule reaches public addresses only, whoever allows it.
func (s *Service) AllowAndResume(ctx context.Context, by store.User, id, rule string) (task.Task, error) {
	t, _, err := s.resumable(ctx, id)
	switch {
	case err != nil:
		return t, err
	case t.Phase.Over():
		return t, fmt.Errorf("%w: it is over, so add the rule in the repository's settings", task.ErrStale)
	case !t.Suggests(rule):
		return t, refuse("rule",
			"%q is not a rule that one of this task's flags suggests and that has yet to be allowed.",
			untrusted.Line(rule, 200))
	}
	repo, err := s.Repository(ctx, t.Repo)
	if err == nil {
		err = s.addRules(ctx, repo, []string{rule})
	}
	if err != nil {
		return t, err
	}
	return s.apply(ctx, id, "be resumed", task.RuleAllowed{Rule: rule, By: by.Name})
}
