package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/handoff/handoff/cmd/handoff/client"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/local"
	"github.com/handoff/handoff/internal/task"
)

// following holds the flags of the commands that can wait for a task.
type following struct{ follow, exitStatus bool }

func (f *following) registerFollowing(flags *pflag.FlagSet) {
	flags.BoolVarP(&f.follow, "follow", "f", false, "print the log as it grows, until the task ends or needs a person")
	flags.BoolVar(&f.exitStatus, "exit-status", false, "with --follow, exit 3 unless the task is in review or merged")
}

func (f *following) checkFollowing() error {
	if f.exitStatus && !f.follow {
		return misuse("--exit-status needs --follow")
	}
	return nil
}

// followTask prints a task's log until the task has ended or needs a person, and then prints its status.
func (f *following) followTask(ctx context.Context, c *console, id string) error {
	t, err := c.logOf(id).Follow(ctx)
	if err != nil {
		note("The task is not stopped. Follow it again with: handoff task logs -f " + shortID(id))
		return err
	}
	if !c.json {
		say("")
		sayFields(statusOf(t))
	}
	if f.exitStatus && t.Phase != task.InReview && t.Phase != task.Merged {
		return exitNeedsPerson
	}
	return nil
}

func taskLogsCommand() *cobra.Command {
	f := &following{}
	command := &cobra.Command{
		Use:     "logs TASK",
		Aliases: []string{"log"},
		Short:   "Print a task's log",
		Args:    cobra.ExactArgs(1),
	}
	f.registerFollowing(command.Flags())
	return onTask(command, func(ctx context.Context, c *console, t client.Task) error {
		if err := f.checkFollowing(); err != nil {
			return err
		}
		if f.follow {
			return f.followTask(ctx, c, t.ID)
		}
		return c.logOf(t.ID).CatchUp(ctx)
	})
}

func (c *console) logOf(id string) *client.Log {
	log := &client.Log{Client: c.Client, TaskID: id, Show: sayEvent, Dropped: func(err error) {
		note("handoff: warning: reconnecting, after this: " + err.Error())
	}}
	if c.json {
		log.Show = func(e event.Event) { sayJSON(e) }
	}
	return log
}

func sayEvent(e event.Event) {
	for _, warning := range local.Warnings(e) {
		say("Warning: " + warning)
	}
	if text := cmp.Or(local.Progress(e), taskProgress(e)); text != "" {
		say(text)
	}
}

// taskProgress formats the events that only a server's task has. local.Progress formats those shared with `handoff
// run`.
func taskProgress(e event.Event) (text string) {
	if e.AgentID != "" {
		return ""
	}
	event.On(e, func(moved event.PhaseChanged) { text = strings.TrimSpace("[" + moved.Phase + "] " + moved.Reason) })
	event.On(e, func(message event.UserMessage) {
		if message.Cause == "" {
			text = "From " + cmp.Or(message.Author, message.Source, "the requester") + ":\n" + indented(message.Content)
		}
	})
	event.On(e, func(reply event.AssistantMessage) { text = strings.TrimSpace(reply.Content) })
	event.On(e, func(done event.TaskComplete) { text = strings.TrimSpace(done.Summary) })
	event.On(e, func(answer event.InputCompleted) { text = "Answer:\n" + indented(answer.Answer) })
	event.On(e, func(info event.SessionInfo) { text = info.Message })
	event.On(e, func(failure event.SessionError) { text = "Error: " + failure.Message })
	event.On(e, func(check event.CheckFinished) {
		text = "Check " + check.Name + ": " + check.Outcome
		if !check.Passed && check.Output != "" {
			text += "\n" + indented(check.Output)
		}
	})
	return text
}
