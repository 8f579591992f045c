package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// unsavedAdvice tells the agent why its turn could not be saved. masked is the same failure without secrets.
func unsavedAdvice(failure, masked error) string {
	advice := fmt.Sprintf("Your last turn was undone, because %v.", masked)
	if errors.Is(failure, git.ErrTooLarge) || errors.Is(failure, errTooManyLargeFiles) || fault.DiskFull(failure) {
		advice += " Keep build output and large files in /tmp, or list them in .gitignore before you create them."
	}
	return advice
}

// briefing is the part of the system prompt that describes this task's surroundings.
func (c configurer) briefing() string {
	t := c.session.task
	var text strings.Builder
	fmt.Fprintf(&text, "It holds %s on the branch %s, whose base is origin/%s. ", t.Repo, t.HeadRef, t.BaseRef)
	if c.session.runner.Workspaces.Launcher.Mode != sandbox.None {
		text.WriteString(c.session.egress.describe())
	}
	c.describeEnvironment(&text)
	text.WriteString(c.session.describeAttachments())
	if env, _ := c.session.shellValues(); len(env) > 0 {
		text.WriteString("The shell has these variables of the repository's, whose secret values show as ***:")
		for _, entry := range env {
			name, _, _ := strings.Cut(entry, "=")
			text.WriteString(" $" + name)
		}
		text.WriteString(". ")
	}
	text.WriteString("Use git as you like, but do not push: when you finish, Handoff makes one commit of what " +
		"`git add -A` would stage, runs the repository's git hooks on it, and pushes it for review.")
	return c.session.mask(text.String())
}

// describeEnvironment tells the agent how setup went and what is special about the checkout.
func (c configurer) describeEnvironment(text *strings.Builder) {
	w := c.session.workspace
	layout := c.session.workspace.Layout()
	switch {
	case w.Failure != "":
		fmt.Fprintf(text, "%s The steps after it were skipped, so tools or dependencies may be missing. ", w.Failure)
		if w.Output != "" {
			fmt.Fprintf(text, "Its output was %q. ", untrusted.Clip(w.Output, 2000))
		}
	case c.session.environment.Plan != nil:
		text.WriteString("The repository's setup steps have run. What they built or copied from its files does not " +
			"follow your edits until you make it again. The checks get it made afresh. ")
	}
	if w.HasRoot() {
		text.WriteString(
			"You have sudo with no password, so you can install system packages; update their lists first. " +
				"The checks and later tasks do not get what you install. ",
		)
	}
	text.WriteString(c.session.environment.DescribeServices(w.Services))
	if len(layout.Leftovers) > 0 {
		fmt.Fprintf(text, "Setup made %q, which git ignores here: use `git add -f` on any that belong in your change. ",
			layout.Leftovers)
	}
	if checkedOut := slices.Concat(layout.Shown, layout.Fetched); len(checkedOut) > 0 {
		fmt.Fprintf(text, "The submodules %q belong to other repositories: you may check out another commit in them, "+
			"but a turn that edits their files is undone. ", checkedOut)
	}
	if empty := layout.StillEmpty(); len(empty) > 0 {
		fmt.Fprintf(text,
			"The submodules %q are not checked out. Leave them empty: files there would replace the submodule. ",
			empty)
	}
}

// reporting is the part of the system prompt about checks and the final message. Sub-agents do not get it.
func (c configurer) reporting() string {
	t := c.session.task
	var text strings.Builder
	if len(t.Rules.Checks) > 0 {
		text.WriteString("Handoff runs these checks on a fresh checkout. Run them yourself before you finish:\n")
		for _, check := range t.Rules.Checks {
			fmt.Fprintf(&text, "$ %s\n", check.Run)
		}
		text.WriteString("\n")
	}
	text.WriteString(
		"If you changed files, your final message becomes the commit message and the description for reviewers: " +
			"start it with an imperative title of at most 72 characters, then a blank line. " +
			"Both replace any earlier title and description, so they must cover all of your work on this branch. " +
			"To change only the pull request's title, answer in that form and change no file. " +
			"Show a visual change with ![Before](a.png) ![After](b.png).",
	)
	if template := repoconfig.PullRequestTemplate(c.session.rules.Files); template != "" && t.OnGitHub && !t.Guest() {
		text.WriteString(
			" Write it on the repository's template, ticking only what you did:\n" + untrusted.Fence(template),
		)
	}
	return text.String()
}

// hostTools returns the tools that run on the worker, outside the sandbox. They only record a request: the agent
// publishes nothing itself.
func (c configurer) hostTools() []agent.HostTool {
	if !c.session.task.OnGitHub || c.session.task.WantsPullRequest {
		return nil
	}
	return []agent.HostTool{{
		Definition: tool.Definition{
			Name: "create_pull_request",
			Description: "Have a draft pull request opened for your work when you finish. " +
				"Only if the user asked for one.",
			Schema:   json.RawMessage(`{"type":"object","properties":{}}`),
			ReadOnly: true,
		},
		Run: func(ctx context.Context, _ model.ToolCall) (tool.Result, error) {
			_, err := c.session.lease.Apply(ctx, task.PullRequestWanted{})
			return tool.Result{
				Content: "A draft pull request will be opened when you finish, if you have changed files.",
			}, err
		},
	}}
}
