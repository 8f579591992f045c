package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// commit ends an attempt with a commit of the agent's files.
//
// The publisher or a person can hold or approve the previous commit at any time, and that decides the parent of this
// one. So the task is read again first, and the commit is made again if the answer changes before it is stored.
func (s *session) commit(ctx context.Context, outcome agent.Outcome) error {
	for {
		if err := s.reload(ctx); err != nil {
			return err
		}
		if err := s.tryCommit(ctx, outcome); !errors.Is(err, task.ErrParentChanged) {
			return err
		}
	}
}

func (s *session) tryCommit(ctx context.Context, outcome agent.Outcome) error {
	marked, err := s.branch.Unresolved(ctx, s.task)
	if err != nil {
		return fmt.Errorf("looking for conflict markers: %w", err)
	}
	if len(marked) > 0 {
		return s.save(ctx, store.Progress{Fact: task.ConflictsLeft{Files: marked}})
	}
	summary := s.mask(outcome.Answer)
	commit, checkpoint, err := s.branch.Commit(ctx, s.task, summary)
	if err != nil {
		return fmt.Errorf("committing the work: %w", err)
	}
	finished := task.AgentFinished{
		Commit:    commit,
		Summary:   summary,
		Blocked:   s.mask(outcome.Blocked),
		SkipsHead: s.task.Withheld(),
	}
	return s.save(ctx, store.Progress{Checkpoint: checkpoint, Fact: finished})
}
