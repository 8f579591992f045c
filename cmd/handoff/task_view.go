package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/cmd/handoff/client"
	"github.com/handoff/handoff/internal/task"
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
		fields := []field{
			{"title", t.Name}, {"id", t.ID}, {"repository", t.Repository.Name}, {"creator", t.Creator.Name},
			{"base", t.BaseRef}, {"updated", t.UpdatedAt.Format(time.RFC3339)}, {"issue", t.Issue.URL},
		}
		for _, check := range t.Evidence.Checks {
			fields = append(fields, field{"check", check.Name + ": " + check.Outcome})
		}
		if used := t.Usage.Totals(); used.Calls > 0 {
			fields = append(fields, field{"tokens", used.TokenText()}, field{"cost", used.CostText()})
		}
		fields = append(fields, field{"new tests", t.Evidence.NewTests.Detail},
			field{"verified", strconv.FormatBool(t.Evidence.Verified)}, field{"not verified", t.Evidence.Reason})
		for _, flag := range t.Evidence.Flags {
			fields = append(fields, field{"flag", flag.Detail})
		}
		sayFields(slices.Concat(fields, findingsOf(t), statusOf(t)))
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

// field is one line of `handoff task view`.
type field struct{ name, value string }

// findingsOf returns the open findings, and the tools that did not check the newest commit.
func findingsOf(t client.Task) (fields []field) {
	for _, f := range t.Evidence.Findings {
		if f.State == "open" {
			fields = append(fields, field{"finding", f.Label + ": " + f.Location() + " " + f.Message})
		}
	}
	for _, tool := range t.Evidence.Tools {
		if tool.State == task.ToolNotChecked {
			fields = append(fields, field{"not checked", tool.Label + ": " + tool.Detail})
		}
	}
	return fields
}

// statusOf returns the fields that a person needs to decide what to do next.
func statusOf(t client.Task) []field {
	fields := []field{
		{"phase", string(t.Phase)},
		{"failure", t.Escalation.Reason},
		{"next step", t.Escalation.NextStep},
	}
	if t.Reason != t.Escalation.Reason && t.Reason != t.Question.Text {
		fields = append(fields, field{"reason", t.Reason})
	}
	if t.Evidence.Pending {
		fields = append(fields, field{"evidence", "pending"})
	}
	fields = append(fields, field{"question", t.Question.Text},
		field{"choices", strings.Join(t.Question.Choices, " | ")})
	if t.Question.Tool != "" {
		fields = append(fields, field{"to approve", callOf(t)})
	}
	if waiting := approvalOf(t); waiting.kind != "" {
		fields = append(fields, field{"approve with", "handoff task approve " + shortID(t.ID) + " " + waiting.flag()})
	}
	return append(fields, field{"branch", t.HeadRef}, field{"pull request", t.PullRequest.URL},
		field{"report", t.Escalation.IssueURL}, field{"url", t.URL})
}

// sayFields prints one line for each field that has a value.
func sayFields(fields []field) {
	format := "%s\t%s"
	if isTerminal(os.Stdout) {
		format = "%-14s%s"
	}
	for _, f := range fields {
		if f.value != "" {
			say(fmt.Sprintf(format, f.name+":", strings.Join(strings.Fields(f.value), " ")))
		}
	}
}

// indented indents every line of untrusted text, so that it cannot be mistaken for the command's own output.
func indented(text string) string {
	return "  " + strings.NewReplacer("\r\n", "\n  ", "\r", "\n  ", "\n", "\n  ").Replace(strings.TrimSpace(text))
}
