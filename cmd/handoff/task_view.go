package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/cmd/handoff/client"
)

func taskViewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "view TASK",
		Short: "Show where a task stands, and its links",
		Args:  cobra.ExactArgs(1),
	}
	return onTask(command, func(_ context.Context, c *console, t client.Task) error {
		if c.json {
			sayJSON(t)
			return nil
		}
		facts := []fact{
			{"title", t.Name}, {"id", t.ID}, {"repository", t.Repository.Name}, {"creator", t.Creator.Name},
			{"base", t.BaseRef}, {"updated", t.UpdatedAt.Format(time.RFC3339)}, {"issue", t.Issue.URL},
		}
		for _, check := range t.Evidence.Checks {
			facts = append(facts, fact{"check", check.Name + ": " + check.Outcome})
		}
		if used := t.Usage.Totals(); used.Calls > 0 {
			facts = append(facts, fact{"tokens", used.TokenText()}, fact{"cost", used.CostText()})
		}
		facts = append(facts, fact{"new tests", t.Evidence.NewTests.Detail},
			fact{"verified", strconv.FormatBool(t.Evidence.Verified)}, fact{"not verified", t.Evidence.Reason})
		for _, flag := range t.Evidence.Flags {
			facts = append(facts, fact{"flag", flag.Detail})
		}
		sayFacts(append(facts, standingOf(t)...))
		if t.Plan.Text != "" {
			say(fmt.Sprintf("\nPlan %d, %s:\n%s", t.Plan.Revision, t.Plan.State, indented(t.Plan.Text)))
		}
		for _, session := range t.Sessions {
			say("\nPrompt:\n" + indented(session.Prompt))
		}
		if t.Summary != "" {
			say("\nThe agent's summary:\n" + indented(t.Summary))
		}
		return nil
	})
}

type fact struct{ name, value string }

// standingOf returns what a person needs for their next move.
func standingOf(t client.Task) []fact {
	facts := []fact{{"phase", string(t.Phase)}, {"failure", t.Escalation.Reason}, {"next step", t.Escalation.NextStep}}
	if t.Reason != t.Escalation.Reason && t.Reason != t.Question.Text {
		facts = append(facts, fact{"reason", t.Reason})
	}
	facts = append(facts, fact{"question", t.Question.Text}, fact{"choices", strings.Join(t.Question.Choices, " | ")})
	if t.Question.Tool != "" {
		facts = append(facts, fact{"to approve", callOf(t)})
	}
	if waiting := approvalOf(t); waiting.kind != "" {
		facts = append(facts, fact{"approve with", "handoff task approve " + shortID(t.ID) + " " + waiting.flag()})
	}
	return append(facts, fact{"branch", t.HeadRef}, fact{"pull request", t.PullRequest.URL},
		fact{"report", t.Escalation.IssueURL}, fact{"url", t.URL})
}

// sayFacts gives each fact that has a value one line.
func sayFacts(facts []fact) {
	format := "%s\t%s"
	if isTerminal(os.Stdout) {
		format = "%-14s%s"
	}
	for _, f := range facts {
		if f.value != "" {
			say(fmt.Sprintf(format, f.name+":", strings.Join(strings.Fields(f.value), " ")))
		}
	}
}

// indented keeps what others wrote from passing for the command's own lines.
func indented(text string) string {
	return "  " + strings.NewReplacer("\r\n", "\n  ", "\r", "\n  ", "\n", "\n  ").Replace(strings.TrimSpace(text))
}
