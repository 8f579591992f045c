package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/handoff/handoff/cmd/handoff/client"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/local"
)

// The kinds of thing that can wait for approval. Each is also the name of the flag that identifies one.
const (
	waitingCall = "call"
	waitingPlan = "plan"
	waitingPush = "push"
)

// approval describes what a task is waiting to have approved. It is zero if there is nothing to approve.
type approval struct {
	kind, id string
	// shown is what a person must see before they decide.
	shown string
	grant func(*client.Client, context.Context, client.Task) (client.Task, error)
}

func approvalOf(t client.Task) approval {
	q := t.Question
	push := t.HeldPush
	switch {
	case q.Tool != "":
		shown := fmt.Sprintf("The agent wants to call:\n%s\nIt waits because:\n%s", indented(callOf(t)),
			indented(q.Text))
		return approval{waitingCall, q.ID, shown, (*client.Client).ApproveCall}
	case push.Commit != "":
		shown := fmt.Sprintf("The push of %s to %s waits because:\n%s\nIts changes are at %s",
			push.Commit, t.HeadRef, indented(strings.Join(push.Reasons, "\n")), t.URL)
		return approval{waitingPush, push.Commit, shown, (*client.Client).ApprovePush}
	case t.Plan.State == "proposed":
		shown := fmt.Sprintf("Plan %d:\n%s", t.Plan.Revision, indented(t.Plan.Text))
		return approval{waitingPlan, strconv.Itoa(t.Plan.Revision), shown, (*client.Client).ApprovePlan}
	}
	return approval{}
}

// callOf returns the call that a task waits on, with nothing in its arguments left out.
func callOf(t client.Task) string {
	return t.Question.Tool + " " + local.PrintableJSON(event.AsWritten(t.Question.Arguments))
}

func (a approval) flag() string { return "--" + a.kind + " " + a.id }

// require shows what is waiting. It fails unless a flag identifies that same thing, or the person confirms it.
func (a approval) require(ctx context.Context, flags *pflag.FlagSet, verb string) error {
	note(a.shown)
	named := false
	for _, kind := range []string{waitingCall, waitingPlan, waitingPush} {
		if !flags.Changed(kind) {
			continue
		}
		if id := flags.Lookup(kind).Value.String(); kind != a.kind || id != a.id {
			return fmt.Errorf("the task waits for the %s above, and not for --%s %q; nothing was changed", a.kind, kind,
				id)
		}
		named = true
	}
	if named {
		return nil
	}
	if !canAsk() {
		return misuse("give %s to %s this %s", a.flag(), verb, a.kind)
	}
	yes, err := confirm(ctx, "Do you "+verb+" this "+a.kind+"?", a.flag())
	if err != nil {
		return err
	}
	if !yes {
		return errors.New("nothing was changed")
	}
	return nil
}

func taskApproveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "approve TASK",
		Short: "Show the call, plan or push that a task waits on, and approve it",
		Args:  cobra.ExactArgs(1),
	}
	flags := command.Flags()
	flags.String(waitingCall, "", "approve without asking, if the call with this `ID` waits")
	flags.String(waitingPlan, "", "approve without asking, if this `revision` of the plan waits")
	flags.String(waitingPush, "", "approve without asking, if the push of this `commit` waits")
	return onTask(command, func(ctx context.Context, c *console, t client.Task) (err error) {
		waiting := approvalOf(t)
		if waiting.kind == "" {
			return nothingWaits(t)
		}
		if err := waiting.require(ctx, flags, "approve"); err != nil {
			return err
		}
		t, err = waiting.grant(c.Client, ctx, t)
		if err != nil {
			return err
		}
		c.acknowledge("Approved the "+waiting.kind+" of", t)
		return nil
	})
}

func taskDenyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "deny TASK [MESSAGE]",
		Short: "Show the call that a task waits on, and deny it, with what to do instead",
		Args:  cobra.MinimumNArgs(1),
	}
	flags := command.Flags()
	flags.String(waitingCall, "", "deny without asking, if the call with this `ID` waits")
	return onTask(command, func(ctx context.Context, c *console, t client.Task) (err error) {
		waiting := approvalOf(t)
		if waiting.kind == "" {
			return nothingWaits(t)
		}
		if waiting.kind != waitingCall {
			return fmt.Errorf("only a call can be denied; ask for another %s with: handoff task steer %s", waiting.kind,
				shortID(t.ID))
		}
		if err := waiting.require(ctx, flags, "deny"); err != nil {
			return err
		}
		t, err = c.DenyCall(ctx, t, strings.Join(flags.Args()[1:], " "))
		if err != nil {
			return err
		}
		c.acknowledge("Denied the call of", t)
		return nil
	})
}

func nothingWaits(t client.Task) error {
	if t.Question.ID != "" {
		return fmt.Errorf("the task waits for an answer, and not for approval; give one with: handoff task steer %s",
			shortID(t.ID))
	}
	return fmt.Errorf("nothing in the task waits for approval; its phase is %s", t.Phase)
}
