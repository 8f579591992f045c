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

// rerun asks GitHub to repeat checks that were cut short, with one request for each workflow run. Such a result says
// nothing about the commit, so it costs no attempt.
func rerun(ctx context.Context, client *github.Client, t task.Task, checks []github.Check) (store.Progress, error) {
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
				return store.Progress{}, err
			}
			break // Record the reruns that have started. The next look asks for the others.
		}
		answers = append(answers, err)
		note := fmt.Sprintf("The check “%s” ended as %s, so Handoff asked GitHub to run it again.",
			check.Name, check.Outcome)
		if err != nil {
			check.RunID = 0
			note += " That was refused, so it counts as a failure: " + err.Error()
		}
		fact.RunIDs[check.Name] = max(fact.RunIDs[check.Name], check.RunID)
		notes = append(notes, event.New(event.SessionInfo{InfoType: "rerun", Message: note}))
	}
	return store.Progress{Fact: fact, Events: notes}, nil
}
