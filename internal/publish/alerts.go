package publish

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/task"
)

// alertReports returns the code scanning alerts that the task's pull request introduced, as one report. It returns none
// if there is no code scanning. A failure to read the alerts does not keep the task from review.
func alertReports(
	ctx context.Context, client *github.Client, t task.Task, checks github.CheckReport,
) []task.ToolReport {
	isExpected := len(checks.CodeScanning) > 0
	// A task in review is polled for a long time, so it asks only where code scanning has shown itself.
	if !t.Rules.Tools.CodeScanning || !t.PullRequest.Exists() || t.Phase == task.InReview && !isExpected {
		return nil
	}
	report := task.ToolReport{Tool: task.CodeScanning, Source: task.OnGitHub}
	alerts, offered, err := client.NewCodeAlerts(ctx, t.Repo, t.PullRequest.Number, t.BaseRef)
	switch {
	case err != nil:
		slog.Warn("reading code scanning alerts failed", "task", t.ID, "error", err)
		if t.Phase == task.InReview {
			return nil // What is known stands until the next poll.
		}
		report.NotChecked = "GitHub's alerts could not be read."
	case !offered && !isExpected:
		return nil
	case !offered:
		report.NotChecked = "GitHub does not show Handoff its alerts. Give it permission to read code scanning alerts."
	case !checks.CodeScanned():
		report.NotChecked = "GitHub does not have all code scanning results for this commit."
	}
	for _, alert := range alerts {
		key := strconv.Itoa(alert.Number)
		// Until GitHub has scanned this commit, a known alert has the line of an earlier one.
		isKnown := slices.ContainsFunc(t.OpenFindings(), func(f task.Finding) bool {
			return f.Source == task.OnGitHub && f.Key == key
		})
		if isKnown && report.NotChecked != "" {
			continue
		}
		report.Findings = append(report.Findings, task.Finding{
			Key: key, Path: alert.Path, Line: alert.Line,
			Message: fmt.Sprintf("%s (%s, %s)", alert.Message, alert.Tool, alert.Rule),
		})
	}
	return []task.ToolReport{report}
}
