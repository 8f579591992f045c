package task

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/untrusted"
)

// checksFailed is the retry-then-escalate rule. No revision is spent on checks that ran in a broken environment.
func (c *change) checksFailed(broken *SetupFailure) {
	c.Verdict.Done = true
	failures := c.Verdict.Failures()
	if last := len(c.Commits) - 1; last >= 0 && c.Commits[last].SHA == c.HeadSHA {
		c.Commits[last].Failed = namesOf(failures)
	}
	c.updatePullRequest()
	if c.rechecksBase() && c.judgeAfterBaseUpdate() {
		return
	}
	if c.Unattended {
		c.idleAfterFailure(failures)
		return
	}
	if broken != nil {
		c.askToFixSetup(*broken)
		return
	}
	lostPass := c.takeLostPass()
	outOfAttempts := c.Attempts >= c.Rules.MaxAttempts && !c.personIsWaiting()
	if outOfAttempts && lostPass == "" {
		c.escalate(c.checksEscalation("after " + Count(c.Attempts, "attempt")))
		return
	}
	request := revisionRequest(c.HeadSHA, failures)
	if lostPass != "" {
		request += "\n\nNo check had failed on " + Short(lostPass) + ", before your work on the findings. " +
			"If that work is the cause and you cannot mend it, undo it: an open finding is better than a failed check."
	}
	request += c.findingsForRevision()
	if outOfAttempts { // Findings must not cost a task its pass.
		c.editLastRound().Free = true
	}
	c.Inbox = append(c.Inbox, Message{Text: request, Commit: c.HeadSHA})
	c.RevisedFor = SymptomsOf(failures...)
	c.queue("Revising after a failed check")
}

// MaxReportedFailures bounds the logs in a revision request or a report.
const MaxReportedFailures = 4

func revisionRequest(commit string, failures []CheckResult) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Your work was committed as %s, and these checks failed on it: %s.\n",
		Short(commit), untrusted.Visible(strings.Join(namesOf(failures), ", ")))
	for _, item := range evidenceOf(failures) {
		fmt.Fprintf(&text, "\n%s\n%s\n", untrusted.Visible(item.Title), untrusted.Fence(item.Text))
	}
	if slices.ContainsFunc(failures, func(r CheckResult) bool { return r.FailsOnBase }) {
		text.WriteString("\nA check that also fails on the base may not be your doing. If it is not, and fixing it " +
			"is no part of your task, leave it: Handoff checks your work again once the base is mended.")
	}
	text.WriteString("\nFind the cause and fix it. Do not weaken, skip or delete a test or a check to make it pass. " +
		"If you cannot fix it, change nothing and explain why; a person will take over.")
	return text.String()
}

func evidenceOf(failures []CheckResult) []Evidence {
	var evidence []Evidence
	for _, failure := range failures[:min(len(failures), MaxReportedFailures)] {
		item := Evidence{Title: fmt.Sprintf("%s on GitHub: %s", failure.Name, failure.Outcome), Text: failure.Output}
		if failure.Source == InSandbox {
			item.Title = failure.Name + ": " + failure.Outcome
		}
		if failure.Command != "" {
			item.Text = "$ " + failure.Command + "\n" + failure.Output
		}
		if failure.FailsOnBase {
			item.Title += ". It also fails on the base, without this work"
		}
		evidence = append(evidence, item)
	}
	return evidence
}

func namesOf(results []CheckResult) []string {
	names := make([]string, len(results))
	for i, result := range results {
		names[i] = result.Name
	}
	return names
}
