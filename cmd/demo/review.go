package main

import (
	"context"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/task"
)

// workThrough submits the backlog, and then does to each task what its people would.
func (people team) workThrough(ctx context.Context, chores []chore) error {
	paths := make([]string, len(chores))
	for i, c := range chores {
		submission := map[string]any{
			"prompt":              c.prompt(),
			"custom_agent":        c.agent,
			"plan_first":          c.planFirst,
			"create_pull_request": c.repo != backupsName,
		}
		var started struct{ ID string }
		if err := people[c.by].call(
			ctx, "POST", "/api/agents/repos/"+c.repo+"/tasks", submission, &started,
		); err != nil {
			return fmt.Errorf("starting %q: %w", c.title, err)
		}
		paths[i] = "/api/agents/tasks/" + started.ID
	}
	for i, c := range chores {
		if err := people.attend(ctx, c, paths[i]); err != nil {
			return fmt.Errorf("attending to %q: %w", c.title, err)
		}
	}
	return nil
}

func (people team) attend(ctx context.Context, c chore, path string) error {
	var state struct {
		Phase   task.Phase
		HeadSHA string `json:"head_sha"`
	}
	for ; ; time.Sleep(pollInterval) {
		if err := people[c.by].call(ctx, "GET", path, nil, &state); err != nil {
			return err
		}
		if !state.Phase.Running() || c.endless && state.Phase == task.Working {
			break
		}
	}
	for _, a := range c.then {
		var body any
		if a.verb != "claim" && a.verb != "stop" {
			body = map[string]string{"commit": state.HeadSHA}
		}
		if err := people[a.by].call(ctx, "POST", path+"/"+a.verb, body, nil); err != nil {
			return err
		}
	}
	return nil
}
