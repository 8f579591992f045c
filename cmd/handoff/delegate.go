package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/cmd/handoff/client"
)

// delegation is one run of `handoff delegate`: its flags, and the repository and checkout that it found.
type delegation struct {
	client.Submission
	following
	target
	promptFile           string
	noPR, carry, noCarry bool
	attached             attachedFiles
}

func delegateCommand() *cobra.Command {
	d := &delegation{}
	command := &cobra.Command{
		Use:   "delegate [PROMPT]",
		Short: "Hand a task in this repository and branch to a server's agent",
		Args:  cobra.ArbitraryArgs,
	}
	flags := command.Flags()
	d.registerTarget(flags)
	flags.StringVarP(&d.BaseRef, "base", "b", "",
		"the `branch` to start from and merge into, instead of the current one")
	flags.StringVarP(&d.Agent, "agent", "a", "", "the `ID` of a custom agent")
	flags.StringVar(&d.Model, "model", "", "the `name` of one of the server's models")
	flags.StringVar(&d.Effort, "reasoning-effort", "", effortUsage)
	flags.StringVar(&d.Engine, "engine", "", "the `name` of one of the server's engines, or built-in")
	flags.StringVarP(&d.promptFile, "from-file", "F", "",
		"read the prompt from a `file`, or with - from standard input")
	d.attached.register(flags)
	flags.BoolVar(&d.noPR, "no-pr", false, "push a branch, and open no pull request")
	flags.BoolFunc("plan-first",
		"have the agent propose a plan, and edit once it is approved; =false overrides the repository",
		func(value string) error {
			on, err := strconv.ParseBool(value)
			d.PlanFirst = &on
			return err
		})
	flags.BoolVar(&d.carry, "carry", false,
		"push uncommitted changes and unpushed commits to a new branch for the agent")
	flags.BoolVar(&d.noCarry, "no-carry", false, "leave them here, and have the agent start from the remote")
	d.registerFollowing(flags)
	return asClient(command, d.run)
}

func (d *delegation) run(ctx context.Context, c *console, args []string) (err error) {
	if d.carry && d.noCarry {
		return misuse("give --carry or --no-carry, not both")
	}
	if err := d.checkFollowing(); err != nil {
		return err
	}
	d.Prompt, err = readText(ctx, "prompt", args, d.promptFile)
	if err != nil {
		return err
	}
	d.Prompt, d.Attachments, err = d.attached.readWith(d.Prompt)
	if err != nil {
		return err
	}
	if err := d.findRepository(ctx, c); err != nil {
		return err
	}
	if d.remote == "" && d.carry {
		return misuse("--carry needs a checkout that has %s as a remote", d.repo.Name)
	}
	d.CreatePullRequest = !d.noPR && d.repo.GitURL == ""
	work, err := d.compareWithRemote(ctx)
	if err != nil {
		return err
	}
	t, err := d.submit(ctx, c, work)
	if err != nil {
		return err
	}
	return d.announce(ctx, c, t)
}

// compareWithRemote chooses the base branch, and returns the local work that the agent would not find on the remote.
func (d *delegation) compareWithRemote(ctx context.Context) (client.Work, error) {
	if d.remote == "" {
		return client.Work{}, nil
	}
	d.BaseRef = strings.TrimPrefix(d.BaseRef, "refs/heads/")
	current := d.checkout.Branch
	fallback := cmp.Or(d.BaseRef, d.repo.DefaultBranch)
	tips, err := d.checkout.RemoteTips(ctx, d.remote, current, fallback)
	switch {
	case ctx.Err() != nil:
		return client.Work{}, ctx.Err()
	case err != nil:
		// This is only a warning: the server has its own credentials, and only --carry needs the remote from here.
		note(fmt.Sprintf("handoff: warning: going by the last fetch, since %s does not answer: %v", d.remote, err))
		tips = d.checkout.FetchedTips(ctx, d.remote, current, fallback)
	case d.BaseRef != "" && tips[d.BaseRef] == "":
		return client.Work{}, errors.New(d.remote + " has no branch " + d.BaseRef + "; push it, or give another --base")
	}
	if d.BaseRef == "" && tips[current] != "" {
		d.BaseRef = current
		if current != fallback {
			delete(tips, fallback) // A commit that is only on the default branch is missing from the base.
		}
	} else if d.BaseRef == "" {
		note(fmt.Sprintf("%s is not a branch on %s, so the base is %s.", cmp.Or(current, "HEAD"), d.remote,
			cmp.Or(fallback, "the default branch")))
	}
	if d.noCarry {
		return client.Work{}, nil
	}
	return d.checkout.LocalWork(ctx, d.remote, tips)
}

// announce prints the new task, and follows it if --follow was given.
func (d *delegation) announce(ctx context.Context, c *console, t client.Task) error {
	noteWarnings(t)
	if c.json {
		sayJSON(t)
	} else {
		remark := fmt.Sprintf("Delegated to %s, on %s from %s.", t.Repository.Name, t.HeadRef, t.BaseRef)
		if d.CreatePullRequest {
			remark += " A draft pull request opens with the agent's first push."
		}
		note(remark)
		say(t.URL)
	}
	if d.follow {
		return d.followTask(ctx, c, t.ID)
	}
	if !c.json {
		note("Follow it with: handoff task logs -f " + shortID(t.ID))
	}
	return nil
}
