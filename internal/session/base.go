package session

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/lazyregexp"
)

// baseFetchTimeout is how long a resume waits for the base. The agent can work without its newest commits.
const baseFetchTimeout = 30 * time.Second

const baseMovedNotice = "The base branch has moved: origin/%[1]s is now at commit %[2]s. " +
	"Your branch does not have its new commits. If your work needs them, run `git merge origin/%[1]s` " +
	"or rebase on it."

// announcedCommit finds the commit in a baseMovedNotice.
var announcedCommit = lazyregexp.New(`The base branch has moved: \S+ is now at commit ([0-9a-f]{40})`)

// showCurrentBase brings the base in a resumed agent's repository up to date. It returns what the agent must be told.
func (s *session) showCurrentBase(ctx context.Context) (notice string, err error) {
	t := s.task
	fetchCtx, cancel := context.WithTimeout(ctx, baseFetchTimeout)
	defer cancel()
	tip, err := s.branch.Fetch(fetchCtx, t.BaseRef)
	if err != nil {
		slog.Warn("fetching the base failed, so the agent sees an older one", "task", t.ID, "error",
			s.mask(err.Error()))
		return "", ctx.Err()
	}
	announced, err := s.announcedBases(ctx)
	if err != nil {
		return "", fmt.Errorf("reading what the agent knows of the base: %w", err)
	}
	if tip == t.BaseSHA && tip == t.Target() && len(announced) == 0 {
		return "", nil // The base is where the task started, so the first model call need not wait for the sandbox.
	}
	if err := s.workspace.Clone.FollowBase(ctx, t.BaseRef, tip, append(announced, t.BaseSHA, t.Target())); err != nil {
		return "", fmt.Errorf("moving the base in the workspace: %w", err)
	}
	if tip == t.Target() || slices.Contains(announced, tip) || s.branch.Mirror.IsAncestor(ctx, tip, t.Tip()) {
		return "", nil
	}
	return fmt.Sprintf(baseMovedNotice, t.BaseRef, tip), nil
}

// announcedBases returns the commits of the base that the agent has been told of. They are read from the notices
// themselves, so a notice that a crash kept from the model is given again.
func (s *session) announcedBases(ctx context.Context) (commits []string, err error) {
	err = s.runner.Store.EachEvent(ctx, s.task.ID, func(e event.Event) {
		var message event.UserMessage
		if json.Unmarshal(e.Data, &message) != nil || message.Cause != event.CauseNotice {
			return
		}
		if match := announcedCommit.FindStringSubmatch(message.Content); match != nil {
			commits = append(commits, match[1])
		}
	}, event.New(event.UserMessage{}).Type)
	return commits, err
}
