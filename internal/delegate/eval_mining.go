package delegate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/eval"
	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/rules"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/git"
)

// A run looks through this many changes for each case that it wants, and at least minSearchedChanges.
const searchedPerCase, minSearchedChanges = 20, 200

// readHistory prepares a new run for mining. It records which commits the run takes its rules and its contestants'
// instructions from, so that later pushes do not affect it. It also stores the newest merged changes, from which mine
// makes the cases. If another call has prepared the run meanwhile, that result stays.
func (s *Evals) readHistory(ctx context.Context, repo store.Repository, run eval.Run) (eval.Run, error) {
	pins, err := rules.Pin(ctx, s.Settings, repo)
	if err != nil {
		return run, err
	}
	b, err := s.Branches.Open(ctx, task.Task{Repo: repo.Name})
	if err != nil {
		return run, err
	}
	branches := map[string]string{pins[0].Ref: pins[0].SHA}
	for _, contestant := range run.Contestants {
		if name := contestant.Instructions; name != "" && branches[name] == "" {
			branches[name], err = b.Fetch(ctx, name)
			if err != nil {
				return run, err
			}
		}
	}
	history, err := b.Mirror.MergedChanges(ctx, pins[0].SHA, max(searchedPerCase*run.Wanted, minSearchedChanges))
	if err != nil {
		return run, fmt.Errorf("reading the history of %s: %w", pins[0].Ref, err)
	}
	return s.change(ctx, repo.Name, run.ID, func(run *eval.Run) error {
		if len(run.Pins) > 0 {
			return nil
		}
		run.Pins = pins
		run.Branches = branches
		for _, change := range history {
			run.Untried = append(run.Untried,
				eval.Change{Commit: change.Commit, Parent: change.Parent, Rejection: rejectionByPaths(change)})
		}
		return nil
	})
}

func rejectionByPaths(change git.MergedChange) string {
	isCode := func(file string) bool {
		isProse := slices.Contains([]string{".md", ".rst", ".adoc"}, strings.ToLower(path.Ext(file)))
		return !isProse && !evidence.IsTestFile(file)
	}
	switch {
	case !slices.ContainsFunc(change.Paths, evidence.IsTestFile):
		return eval.NoTests
	case !slices.ContainsFunc(change.Paths, isCode):
		return eval.NoCode
	}
	return ""
}

// mine collects what the run's miners have found, and tries further changes. It has no more miners than it still needs
// cases, so no check runs in vain.
func (s *Evals) mine(ctx context.Context, repo store.Repository, run eval.Run) error {
	found, err := s.collectMiners(ctx, repo, run)
	if err != nil {
		return err
	}
	cases, err := s.Store.EvalCases(ctx, repo.Name)
	if err != nil {
		return err
	}
	checks := eval.ChecksID(run.Checks)
	_, err = s.Store.ChangeEvalRun(ctx, run.ID, func(run *eval.Run) (drafts []task.Task, _ error) {
		if run.State != eval.Mining {
			return nil, nil
		}
		for i, change := range run.Changes {
			if rejection, hasEnded := found[change.Miner]; hasEnded {
				run.Changes[i].Miner = ""
				run.Changes[i].Rejection = rejection
			}
		}
		open := len(run.OpenTasks())
		for len(run.Untried) > 0 && open < maxOpenTrials && open+len(run.Cases()) < run.Wanted {
			change := run.Untried[0]
			run.Untried = run.Untried[1:]
			switch known := cases[change.Commit]; {
			case change.Rejection != "":
			case known.Dropped:
				change.Rejection = eval.Dropped
			case known.Checks == checks && known.Rejection != eval.FailsItself: // The environment may be mended now.
				change.Rejection = known.Rejection
			default:
				title := "Eval: try " + task.Short(change.Commit) + " as a case"
				draft := draftTrial(repo, *run, title, title, change)
				draft.Trial.Mining = true
				drafts = append(drafts, draft)
				change.Miner = draft.ID
				open++
			}
			run.Changes = append(run.Changes, change)
		}
		if open == 0 {
			run.EndMining()
		}
		return drafts, nil
	})
	return err
}

// collectMiners stores the cases of the miners that have ended. It returns each one's rejection, by its task's ID.
func (s *Evals) collectMiners(ctx context.Context, repo store.Repository, run eval.Run) (map[string]string, error) {
	found := map[string]string{}
	for _, id := range run.OpenTasks() {
		miner, err := s.Store.Task(ctx, id)
		switch {
		case errors.Is(err, store.ErrNotFound):
			found[id] = "It could not be tried, because its task was deleted."
		case err != nil:
			return nil, err
		case miner.Trial.Result == task.TrialVoid: // Nothing is stored, so the next run tries it again.
			found[id] = "It could not be tried. " + untrusted.Sentence(miner.Reason)
		case miner.Trial.Result != "":
			found[id], err = s.saveCase(ctx, repo, miner)
			if err != nil {
				return nil, fmt.Errorf("storing the case %s: %w", task.Short(miner.Trial.Commit), err)
			}
		}
	}
	return found, nil
}

// saveCase keeps the prompt of a case that was mined before, since a person may have edited it.
func (s *Evals) saveCase(ctx context.Context, repo store.Repository, miner task.Task) (rejection string, err error) {
	var prompt string
	var issue int
	if miner.Trial.Result == task.TrialFailed {
		rejection = miner.Reason
	} else {
		prompt, issue, err = s.promptOf(ctx, repo, miner)
		if err != nil {
			return "", err
		}
	}
	return rejection, s.Store.ChangeEvalCase(ctx, repo.Name, miner.Trial.Commit, func(c *eval.Case) error {
		c.Parent = miner.BaseSHA
		c.Checks = eval.ChecksID(miner.Rules.Checks)
		c.Rejection = rejection
		c.Reported = miner.Trial.Reported
		c.Prompt = cmp.Or(c.Prompt, prompt)
		c.Issue = cmp.Or(c.Issue, issue)
		return nil
	})
}
