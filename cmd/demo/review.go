package main

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/handoff/handoff/internal/task"
)

// runBacklog submits the backlog's tasks, and then carries out each task's actions.
func (people team) runBacklog(ctx context.Context, tasks []backlogTask) error {
	paths := make([]string, len(tasks))
	for i, c := range tasks {
		submission := map[string]any{
			"prompt":              c.prompt(),
			"custom_agent":        c.agent,
			"attachments":         c.files,
			"plan_first":          c.planFirst,
			"create_pull_request": c.repo != backupsName,
		}
		var started struct{ ID string }
		err := people[c.by].call(ctx, "POST", "/api/agents/repos/"+c.repo+"/tasks", submission, &started)
		if err != nil {
			return fmt.Errorf("starting %q: %w", c.title, err)
		}
		paths[i] = "/api/agents/tasks/" + started.ID
	}
	for i, c := range tasks {
		if err := people.actOn(ctx, c, paths[i]); err != nil {
			return fmt.Errorf("acting on %q: %w", c.title, err)
		}
	}
	return nil
}

// actOn waits until a task is idle, or for an endless one until it is working, and then carries out its actions.
func (people team) actOn(ctx context.Context, c backlogTask, path string) error {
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
			fields := map[string]any{"commit": state.HeadSHA}
			maps.Copy(fields, a.fields)
			body = fields
		}
		if err := people[a.by].call(ctx, "POST", path+"/"+a.verb, body, nil); err != nil {
			return err
		}
	}
	return nil
}
