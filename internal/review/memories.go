package review

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/memory"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Memories has what writers do with the facts that Handoff remembers about a repository.
type Memories struct {
	Store        *store.Store
	Settings     *settings.Settings
	Repositories *admin.Repositories
	Branches     *branch.Opener
	Review       *Service
}

// Remembered is a repository's memory.
type Remembered struct {
	Repo   store.Repository
	Policy policy.Decision
	Facts  memory.List
	// Checked is false if the repository could not be read, so that the states are those of an earlier check.
	Checked bool
}

// MemoryChange is a new fact, or an edit of one. In an edit, a nil field keeps its value.
type MemoryChange struct {
	Fact      *string   `json:"fact,omitempty"`
	Citations *[]string `json:"citations,omitempty" doc:"Each is path:line or path:first-last"`
}

// List returns a repository's facts, after checking their citations against its newest commit.
func (s *Memories) List(ctx context.Context, name string) (r Remembered, err error) {
	r.Repo, r.Policy, err = s.repository(ctx, name)
	if err != nil {
		return r, err
	}
	r.Facts, err = s.Store.Memories(ctx, r.Repo.Name)
	r.Checked = true
	if err != nil || len(r.Facts) == 0 {
		return r, err
	}
	mask, err := s.Settings.Masker(ctx, r.Repo)
	if err != nil {
		return r, err
	}
	lines := newCitedLines(s.Branches, r.Repo)
	var checks []memory.Checked
	for _, m := range r.Facts {
		after, isChecked := lines.check(ctx, m)
		after.Fact = mask(after.Fact) // A value can be stored as a secret after a fact has named it.
		r.Checked = r.Checked && isChecked
		checks = append(checks, memory.Checked{Before: m, After: after})
	}
	for i, check := range checks {
		r.Facts[i] = check.After
	}
	return r, s.Store.RecordChecks(ctx, r.Repo.Name, checks)
}

// Proposals returns the facts that a merge of the task would make active, with today's secrets masked.
func (s *Memories) Proposals(ctx context.Context, t task.Task) (memory.List, error) {
	proposals, err := s.Store.Proposals(ctx, t)
	if err != nil || len(proposals) == 0 {
		return nil, err
	}
	repo, err := s.Repositories.OfTask(ctx, t)
	if err != nil {
		return nil, err
	}
	mask, err := s.Settings.Masker(ctx, repo)
	if err != nil {
		return nil, err
	}
	for i := range proposals {
		proposals[i].Fact = mask(proposals[i].Fact)
	}
	return proposals, nil
}

func (s *Memories) repository(ctx context.Context, name string) (store.Repository, policy.Decision, error) {
	repo, err := s.Repositories.Repository(ctx, name)
	if err != nil {
		return repo, policy.Decision{}, err
	}
	stack, err := s.Settings.Policy(ctx, repo)
	return repo, stack.Memory(), err
}

// enabled returns a repository in which policy allows memory.
func (s *Memories) enabled(ctx context.Context, name string) (store.Repository, error) {
	repo, decision, err := s.repository(ctx, name)
	if err == nil && !decision.Allowed {
		err = refuse.Input("", "%s An admin can change that in Settings.", decision.Reason)
	}
	return repo, err
}

// Add stores a writer's own fact, which is active at once.
func (s *Memories) Add(ctx context.Context, by store.User, name string, change MemoryChange) (memory.Memory, error) {
	repo, err := s.enabled(ctx, name)
	if err != nil {
		return memory.Memory{}, err
	}
	now := time.Now().UTC()
	m, err := s.edited(ctx, repo, memory.Memory{ID: uuid.NewString(), CreatedAt: now, UsedAt: now}, change)
	if err != nil {
		return m, err
	}
	m.Author = by.Name
	err = s.Store.ChangeMemories(ctx, repo.Name, func(list *memory.List) (err error) {
		m, err = list.Add(m)
		return err
	})
	return m, err
}

// Edit changes a fact, which is the writer's own from then on. Giving a stale fact's citations, even the same ones,
// says that those lines support it as they are now, and makes it active.
func (s *Memories) Edit(
	ctx context.Context, by store.User, name, id string, change MemoryChange,
) (memory.Memory, error) {
	repo, err := s.enabled(ctx, name)
	if err != nil {
		return memory.Memory{}, err
	}
	all, err := s.Store.Memories(ctx, repo.Name)
	if err != nil {
		return memory.Memory{}, err
	}
	seen := all.Find(id)
	if seen == nil {
		return memory.Memory{}, noSuchMemory(id)
	}
	edited, err := s.edited(ctx, repo, *seen, change)
	if err != nil || edited.String() == seen.String() && edited.State == seen.State {
		return edited, err
	}
	return s.change(ctx, repo, id, func(list *memory.List, m *memory.Memory) error {
		if change.Citations != nil {
			m.Citations = edited.Citations
			if m.State == memory.Stale {
				m.State = memory.Active
			}
		}
		m.Author = by.Name
		m.EditedAt = time.Now().UTC()
		return list.Reword(m, edited.Fact)
	})
}

// edited returns a fact with a change, once that is found valid.
func (s *Memories) edited(
	ctx context.Context, repo store.Repository, m memory.Memory, change MemoryChange,
) (memory.Memory, error) {
	mask, err := s.Settings.Masker(ctx, repo)
	if err != nil {
		return m, err
	}
	if change.Fact != nil {
		m.Fact = *change.Fact
	}
	m.Fact, err = memory.CleanFact(m.Fact, mask)
	if err != nil || change.Citations == nil {
		return m, err
	}
	if m.State == memory.Stale {
		m.State = memory.Active
		m.Citations = nil
	}
	m.Citations, err = newCitedLines(s.Branches, repo).cite(ctx, m, *change.Citations, mask)
	return m, err
}

// Accept makes a proposal active without waiting for its task's merge. Any other fact stays as it is.
func (s *Memories) Accept(ctx context.Context, name, id string) (memory.Memory, error) {
	repo, err := s.enabled(ctx, name)
	if err != nil {
		return memory.Memory{}, err
	}
	return s.change(ctx, repo, id, func(list *memory.List, _ *memory.Memory) error {
		list.Activate(id, time.Now().UTC())
		return nil
	})
}

// Delete removes a fact or a proposal. That works even where memory is switched off.
func (s *Memories) Delete(ctx context.Context, name, id string) error {
	repo, err := s.Repositories.Repository(ctx, name)
	if err != nil {
		return err
	}
	_, err = s.change(ctx, repo, id, func(list *memory.List, _ *memory.Memory) error {
		list.Remove(id)
		return nil
	})
	return err
}

// change edits one fact and returns it, unless it is gone. If the fact was a proposal, its pull request is updated.
func (s *Memories) change(
	ctx context.Context, repo store.Repository, id string, edit func(*memory.List, *memory.Memory) error,
) (memory.Memory, error) {
	var before, after memory.Memory
	err := s.Store.ChangeMemories(ctx, repo.Name, func(list *memory.List) error {
		m := list.Find(id)
		if m == nil || m.Rewound {
			return noSuchMemory(id)
		}
		before = *m
		err := edit(list, m)
		if kept := list.Find(id); kept != nil {
			after = *kept
		}
		return err
	})
	if err != nil || before.State != memory.Proposed {
		return after, err
	}
	_, err = s.Store.Apply(context.WithoutCancel(ctx), before.TaskID, task.ProposalsChanged{})
	if errors.Is(err, store.ErrNotFound) { // The task has just been deleted.
		err = nil
	}
	return after, err
}

func noSuchMemory(id string) error { return fmt.Errorf("the fact %.60q was %w", id, store.ErrNotFound) }
