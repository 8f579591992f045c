package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/cmd/handoff/client"
)

func taskCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "task",
		Short: "List, watch, steer, approve and stop a server's tasks",
		Long:  "A TASK is an ID, its first 4 or more characters, or the task's URL.\n\n" + clientHelp,
	}
	command.SetFlagErrorFunc(reportMisuse)
	command.AddCommand(taskListCommand(), taskViewCommand(), taskLogsCommand(), taskSteerCommand(),
		taskApproveCommand(), taskDenyCommand(), taskStopCommand(), taskContinueCommand(), taskUpdateBranchCommand())
	return command
}

// onTask is like asClient, for a command whose first argument names a task.
func onTask(command *cobra.Command, run func(ctx context.Context, c *console, t client.Task) error) *cobra.Command {
	return asClient(command, func(ctx context.Context, c *console, args []string) error {
		t, err := c.Find(ctx, args[0])
		if err != nil {
			return err
		}
		return run(ctx, c, t)
	})
}

func taskSteerCommand() *cobra.Command {
	var file string
	var attached attachedFiles
	command := &cobra.Command{
		Use:   "steer TASK [MESSAGE]",
		Short: "Send a task a message, which also answers its question or resumes it",
		Args:  cobra.MinimumNArgs(1),
	}
	command.Flags().
		StringVarP(&file, "from-file", "F", "", "read the message from a `file`, or with - from standard input")
	attached.register(command.Flags())
	return onTask(command, func(ctx context.Context, c *console, t client.Task) error {
		read := readText
		if len(attached) > 0 {
			read = readOptionalText
		}
		message, err := read(ctx, "message", command.Flags().Args()[1:], file)
		if err != nil {
			return err
		}
		message, files, err := attached.readWith(message)
		if err != nil {
			return err
		}
		t, err = c.Steer(ctx, t.ID, message, files...)
		if err != nil {
			return err
		}
		if len(files) > 0 {
			noteWarnings(t)
		}
		c.acknowledge("Sent the message to", t)
		return nil
	})
}

func taskStopCommand() *cobra.Command {
	command := &cobra.Command{Use: "stop TASK", Short: "Stop a task, and keep its work", Args: cobra.ExactArgs(1)}
	return onTask(command, func(ctx context.Context, c *console, t client.Task) (err error) {
		t, err = c.Stop(ctx, t.ID)
		if err != nil {
			return err
		}
		c.acknowledge("Stopped", t)
		return nil
	})
}

func taskContinueCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "continue TASK",
		Short: "Have a stopped or escalated task go on",
		Args:  cobra.ExactArgs(1),
	}
	return onTask(command, func(ctx context.Context, c *console, t client.Task) (err error) {
		t, err = c.Continue(ctx, t.ID)
		if err != nil {
			return err
		}
		c.acknowledge("Continued", t)
		return nil
	})
}

func taskUpdateBranchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "update-branch TASK",
		Short: "Merge the current base into an idle task's branch",
		Args:  cobra.ExactArgs(1),
	}
	return onTask(command, func(ctx context.Context, c *console, t client.Task) (err error) {
		t, err = c.UpdateBranch(ctx, t.ID)
		if err != nil {
			return err
		}
		c.acknowledge("Asked for the current base in", t)
		return nil
	})
}

// acknowledge prints that an action on a task succeeded.
func (c *console) acknowledge(action string, t client.Task) {
	if c.json {
		sayJSON(t)
	} else {
		note(fmt.Sprintf("%s task %s (%s).", action, shortID(t.ID), t.Name))
	}
}

func noteWarnings(t client.Task) {
	for _, warning := range t.Warnings {
		note("handoff: warning: " + warning.Message + " " + warning.URL)
	}
}

func shortID(id string) string { return id[:min(len(id), 8)] }
