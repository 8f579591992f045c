package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/handoff/handoff/cmd/handoff/client"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// maxNamedFiles is the most files that the question about carrying lists, so that it fits on one screen.
const maxNamedFiles = 20

// submit starts the task. If the local work is to be carried, it first pushes that work to a new branch for the task.
func (d *delegation) submit(ctx context.Context, c *console, work client.Work) (t client.Task, err error) {
	carry, err := d.wantsToCarry(ctx, work)
	if err != nil {
		return t, err
	}
	if !carry {
		return c.Submit(ctx, d.repo, d.Submission)
	}
	commit, err := d.checkout.Snapshot(ctx, work)
	if err != nil {
		return t, err
	}
	prefix := cmp.Or(d.repo.BranchPrefix, task.DefaultBranchPrefix) // An older server names none.
	d.HeadRef = task.BranchName(prefix, untrusted.Line(d.Prompt, task.MaxTitleLength), uuid.NewString())
	if err := d.checkout.CreateBranch(ctx, d.remote, d.HeadRef, commit); err != nil {
		return t, err
	}
	t, err = c.Submit(ctx, d.repo, d.Submission)
	switch {
	case err == nil:
		note("Carried " + amountOf(work) + ". Your checkout is as it was.")
	case client.Refused(err):
		if err := d.checkout.DeleteBranch(ctx, d.remote, d.HeadRef, commit); err != nil {
			note(fmt.Sprintf("handoff: warning: %s stays on %s: %v", d.HeadRef, d.remote, err))
		}
	default:
		note(d.HeadRef + " stays on " + d.remote + ", since the task may have started; see handoff task list.")
	}
	return t, err
}

func (d *delegation) wantsToCarry(ctx context.Context, work client.Work) (bool, error) {
	if !work.Exists() {
		return false, nil
	}
	for _, path := range work.Nested {
		note("handoff: warning: " + path + " is a repository of its own, and cannot be carried")
	}
	if d.carry {
		return true, nil
	}
	if !canAsk() {
		return false, misuse("this checkout has %s; give --carry to push that to a new branch for the agent, "+
			"or --no-carry to leave it here", amountOf(work))
	}
	note("This checkout has " + amountOf(work) + ", which the agent cannot see.")
	for _, path := range work.Files[:min(len(work.Files), maxNamedFiles)] {
		note("  " + untrusted.Line(path, 200))
	}
	if more := len(work.Files) - maxNamedFiles; more > 0 {
		note(fmt.Sprintf("  and %d more", more))
	}
	return confirm(ctx, "Push that to a new branch on "+d.remote+" for the agent?", "--carry or --no-carry")
}

func amountOf(work client.Work) string {
	var parts []string
	if len(work.Files) > 0 {
		parts = append(parts, task.Count(len(work.Files), "uncommitted file"))
	}
	if work.Commits > 0 {
		parts = append(parts, task.Count(work.Commits, "unpushed commit"))
	}
	return strings.Join(parts, " and ")
}
