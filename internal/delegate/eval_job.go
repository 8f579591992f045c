package delegate

import (
	"context"
	"errors"
	"time"

	"github.com/handoff/handoff/internal/eval"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// maxOpenTrials is how many tasks one run has at a time. It also bounds the model calls that can pass a budget.
	maxOpenTrials = 8
	// evalRecheck is how often a run looks at its tasks even if none has reported its end.
	evalRecheck = time.Minute
	// evalPatience is how long a new run waits for a remote that cannot be read.
	evalPatience = time.Hour
)

// Advance is the job that takes a run one step further. It is safe to repeat.
func (s *Evals) Advance(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	run, err := s.Store.EvalRun(ctx, lease.Subject)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	}
	if err != nil || run.State != eval.Mining && run.State != eval.Running {
		return 0, err
	}
	repo, err := s.Store.Repository(ctx, run.Repo)
	if err != nil {
		return 0, err
	}
	if run.State == eval.Running {
		return evalRecheck, s.attempt(ctx, repo, run)
	}
	if len(run.Pins) == 0 {
		run, err = s.readHistory(ctx, repo, run)
		if err != nil {
			return evalRecheck, s.endIfHopeless(ctx, repo, lease, err)
		}
	}
	return evalRecheck, s.mine(ctx, repo, run)
}

// endIfHopeless ends a run whose history cannot be read, or returns the failure so that the job is tried again.
func (s *Evals) endIfHopeless(ctx context.Context, repo store.Repository, lease *store.Lease, failure error) error {
	if ctx.Err() != nil || fault.Of(failure).Kind != fault.Deterministic && lease.Age() < evalPatience {
		return failure
	}
	mask, err := s.Settings.Masker(ctx, repo)
	if err != nil {
		return err
	}
	_, err = s.change(ctx, repo.Name, lease.Subject, func(run *eval.Run) error {
		run.State = eval.Stopped
		run.Reason = mask(fault.Explain(failure))
		return nil
	})
	return err
}

// attempt starts as many attempts as there is room and money for, and finishes the run after the last.
func (s *Evals) attempt(ctx context.Context, repo store.Repository, run eval.Run) error {
	cases, err := s.Store.EvalCases(ctx, repo.Name)
	if err != nil {
		return err
	}
	_, err = s.Store.ChangeEvalRun(ctx, run.ID, func(run *eval.Run) (drafts []task.Task, _ error) {
		if run.State != eval.Running {
			return nil, nil
		}
		open := len(run.OpenTasks())
		overBudget := run.OverBudget()
		isCutShort := false
		for i := range run.Attempts {
			attempt := &run.Attempts[i]
			isCutShort = isCutShort || attempt.TaskID == "" || attempt.Result == task.TrialVoid
			if attempt.TaskID == "" && open < maxOpenTrials && overBudget == "" {
				draft := draftAttempt(repo, *run, cases[attempt.Commit], run.Contestants[attempt.Contestant])
				drafts = append(drafts, draft)
				attempt.TaskID = draft.ID
				open++
			}
		}
		if open == 0 {
			run.State = eval.Finished
			if isCutShort {
				run.Reason = overBudget
			}
		}
		return drafts, nil
	})
	return err
}

// draftTrial returns a task of the run that starts at the parent of a real change.
func draftTrial(repo store.Repository, run eval.Run, title, prompt string, change eval.Change) task.Task {
	draft := NewTask(repo, title, prompt, run.Pins[0].Ref)
	draft.RunOptions = task.RunOptions{Pins: run.Pins, Trial: task.Trial{Run: run.ID, Commit: change.Commit}}
	draft.OnGitHub = false
	draft.Requester = run.Requester
	draft.BaseSHA = change.Parent
	draft.Rules.Checks = run.Checks
	return draft
}

func draftAttempt(repo store.Repository, run eval.Run, c eval.Case, contestant eval.Contestant) task.Task {
	title := "Eval: " + untrusted.Line(c.Prompt, 60)
	draft := draftTrial(repo, run, title, c.Prompt, eval.Change{Commit: c.Commit, Parent: c.Parent})
	draft.Model = contestant.Model
	draft.Effort = contestant.Effort
	draft.Agent = contestant.Agent
	draft.Engine = contestant.Engine
	draft.Trial.Reported = c.Reported
	draft.Trial.Instructions = task.Pin{Ref: draft.BaseRef, SHA: c.Parent}
	if name := contestant.Instructions; name != "" {
		draft.Trial.Instructions = task.Pin{Ref: name, SHA: run.Branches[name]}
	}
	return draft
}
