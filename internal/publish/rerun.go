package publish

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// rerunGrace is how long a run that was asked to run again may go on showing its old result.
const rerunGrace = 5 * time.Minute

// rerun repeats checks that were cut short. Such a result says nothing about the commit, so it costs no attempt.
func rerun(ctx context.Context, client *github.Client, t task.Task, checks []github.Check) (store.Progress, error) {
	fact, notes, err := requestReruns(ctx, client, t, checks)
	if err != nil {
		return store.Progress{}, err
	}
	return store.Progress{Fact: fact, Events: notes}, nil
}

// requestReruns asks GitHub to repeat the checks, with one request for each workflow run. It also returns notes for the
// task's log.
func requestReruns(
	ctx context.Context, client *github.Client, t task.Task, checks []github.Check,
) (task.ChecksRerun, []event.Event, error) {
	fact := task.ChecksRerun{Commit: t.HeadSHA, RunIDs: map[string]int64{}}
	var notes []event.Event
	var answers []error
	for i, check := range checks {
		var err error
		if sibling := slices.IndexFunc(checks[:i], check.SharesRunWith); sibling >= 0 {
			err = answers[sibling]
		} else {
			err = client.Rerun(ctx, t.Repo, check)
		}
		if err != nil && fault.Of(err).Kind != fault.Deterministic {
			if i == 0 {
				return fact, nil, err
			}
			break // Record the reruns that have started. The next poll asks for the others.
		}
		answers = append(answers, err)
		note := fmt.Sprintf("The check “%s” ended as %s, so Handoff asked GitHub to run it again.",
			check.Name, check.Outcome)
		if err != nil {
			check.RunID = 0
			note += " That was refused, so it counts as a failure: " + fault.Explain(err)
		}
		fact.RunIDs[check.Name] = max(fact.RunIDs[check.Name], check.RunID)
		notes = append(notes, event.New(event.SessionInfo{InfoType: "rerun", Message: note}))
	}
	return fact, notes, nil
}

// awaitsRerun reports whether a check still shows the result that GitHub has agreed to replace.
func awaitsRerun(check github.Check, reruns map[string]task.Rerun) bool {
	rerun := reruns[check.Name]
	return rerun.RunID != 0 && check.RunID <= rerun.RunID && time.Since(rerun.At) < rerunGrace
}
