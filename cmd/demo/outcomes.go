package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/task"
)

const pollInterval = 200 * time.Millisecond

const tour = `These tasks show more:
    slugify leaves punctuation in its output   The second opinion's finding, on its line
    Follow the reader's dark mode              A review thread, and the fact that the agent learned from it
    Raise the contrast of body text            Pictures before and after, if Chromium and Python are installed
    Keep three backups instead of seven        An attachment, and a deleted test that Handoff caught

`

func startScenarios(ctx context.Context, requester *client, fakes *standIns) error {
	for _, s := range unattendedScenarios() {
		var err error
		if s.asIssue {
			err = fakes.assignIssue(s)
		} else {
			submission := map[string]any{"prompt": s.prompt(), "create_pull_request": true}
			err = requester.call(ctx, "POST", "/api/agents/repos/"+sampleName+"/tasks", submission, nil)
		}
		if err != nil {
			return fmt.Errorf("starting %q: %w", s.title, err)
		}
	}
	return nil
}

func (w *standIns) assignIssue(s scenario) error {
	number, err := w.repo.OpenIssue(w.maintainer, s.title, s.body)
	if err != nil {
		return err
	}
	return w.repo.Assign(w.maintainer, number, w.machine.Login)
}

// listedTask holds the fields that the demo reads of a task in the API's list.
type listedTask struct {
	Name, Reason string
	Phase        task.Phase
	Attempts     int
	Page         string                `json:"html_url"`
	PullRequest  *struct{ URL string } `json:"pull_request"`
	Escalation   *struct {
		IssueURL string `json:"issue_url"`
	}
}

// outcome describes how the task ended. It is empty while the task is still running.
func (t listedTask) outcome() string {
	switch {
	case t.Phase.Running(), t.Escalation != nil && t.Escalation.IssueURL == "":
		return ""
	case t.Escalation != nil:
		return fmt.Sprintf("Needs-human issue: %s\n    %s", t.Escalation.IssueURL, t.Reason)
	case t.Phase != task.InReview || t.PullRequest == nil:
		return fmt.Sprintf("It is idle, in the phase %s. %s", t.Phase, t.Reason)
	case t.Attempts > 1:
		return "Draft pull request, after a failed check and a revision: " + t.PullRequest.URL
	}
	return "Draft pull request: " + t.PullRequest.URL
}

// reportOutcomes prints the outcome of each sample task as soon as it has one.
func reportOutcomes(ctx context.Context, handoff *handoffProcess) error {
	var awaited []string
	for _, s := range unattendedScenarios() {
		awaited = append(awaited, s.title)
	}
	for ; len(awaited) > 0; time.Sleep(pollInterval) {
		var list struct{ Tasks []listedTask }
		if err := handoff.call(ctx, "GET", "/api/agents/tasks?sort=created_at&direction=asc", nil, &list); err != nil {
			return err
		}
		for _, t := range list.Tasks {
			if i := slices.Index(awaited, t.Name); i >= 0 && t.outcome() != "" {
				fmt.Printf("%s\n    %s\n    Task: %s\n\n", t.Name, t.outcome(), t.Page)
				awaited = slices.Delete(awaited, i, i+1)
			}
		}
	}
	fmt.Print(tour)
	fmt.Printf("To review and merge, sign out and choose Sign in with GitHub, as %s.\n\n", reviewer)
	fmt.Println("The queue is filled. The demo runs until Ctrl-C.")
	return nil
}
