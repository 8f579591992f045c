package task

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/untrusted"
)

// Check is a command that judges a commit.
type Check struct {
	Name string `json:"name"`
	Run  string `json:"run"`
}

// Where a check ran.
const (
	InSandbox = "sandbox"
	OnGitHub  = "github"
)

// CheckResult is what one check said of one commit.
type CheckResult struct {
	Name    string `json:"name"`
	Source  string `json:"source"`
	Command string `json:"command,omitempty"`
	URL     string `json:"url,omitempty"`
	Passed  bool   `json:"passed"`
	// Outcome is short, such as "exit code 1" or "failure".
	Outcome string `json:"outcome"`
	// FailsOnBase means that a failed check is red on the base too. It has still failed.
	FailsOnBase bool `json:"fails_on_base,omitempty"`
	// Output is the part of a failed check's log that matters.
	Output string `json:"output,omitempty"`
}

// Event returns the result as an entry for the log.
func (r CheckResult) Event(commit string) event.Event {
	return event.New(event.CheckFinished{
		Name: r.Name, Commit: commit, Source: r.Source, Passed: r.Passed, Outcome: r.Outcome, Output: r.Output,
	})
}

// Verdict gathers the results for one commit.
type Verdict struct {
	Results   []CheckResult `json:"results,omitempty"`
	LocalDone bool          `json:"local_done,omitempty"`
	// Reruns are the checks that were given a second go, by name.
	Reruns map[string]Rerun `json:"reruns,omitempty"`
	// Done means that no check is awaited.
	Done bool `json:"done,omitempty"`
}

// Rerun is the run that was asked to run again. Its ID is 0 if GitHub refused.
type Rerun struct {
	RunID int64     `json:"run_id"`
	At    time.Time `json:"at"`
}

// CheckRerun records the one rerun that a cancelled or timed-out check gets on a commit.
type CheckRerun struct {
	Commit, Name string
	RunID        int64
}

func (f CheckRerun) apply(c *change) error {
	if !c.AwaitsRemoteChecks() || f.Commit != c.HeadSHA {
		return ErrStale
	}
	reruns := map[string]Rerun{f.Name: {f.RunID, c.now}}
	maps.Copy(reruns, c.Verdict.Reruns)
	c.Verdict.Reruns, c.Verdict.Done = reruns, false
	c.enter(Checking, "")
	c.do(Sync{})
	return nil
}

// Failures returns the results that did not pass.
func (v Verdict) Failures() []CheckResult {
	return slices.DeleteFunc(slices.Clone(v.Results), func(r CheckResult) bool { return r.Passed })
}

// Has reports whether the result is already known.
func (v Verdict) Has(result CheckResult) bool { return slices.Contains(v.Results, result) }

// Verified reports whether checks ran on the commit and all of them passed.
func (v Verdict) Verified() bool { return v.passed() && len(v.Results) > 0 }

func (v Verdict) passed() bool { return v.Done && len(v.Failures()) == 0 }

// LocalChecksFinished carries the results of the repository's own checks.
type LocalChecksFinished struct {
	Commit  string
	Results []CheckResult
	// BaseFailures is the task's from then on.
	BaseFailures map[string]bool
}

func (f LocalChecksFinished) apply(c *change) error {
	if !c.NeedsLocalChecks() || f.Commit != c.HeadSHA {
		return ErrStale
	}
	c.Outages, c.Reason, c.BaseFailures = 0, "", f.BaseFailures
	c.Verdict = Verdict{Results: f.Results, LocalDone: true}
	if len(c.Verdict.Failures()) > 0 {
		c.checksFailed()
		return nil
	}
	c.do(Sync{})
	c.waitIfHeld()
	return nil
}

// RemoteChecksPending names the checks that GitHub has yet to finish.
type RemoteChecksPending struct {
	Commit string
	Names  []string
	// Deadline is how long the task waits for them.
	Deadline time.Duration
}

// RunningChecksDeadline is how long a task waits for checks that have started.
const RunningChecksDeadline = 6 * time.Hour

func (f RemoteChecksPending) apply(c *change) error {
	if c.Phase != Checking || !c.AwaitsRemoteChecks() || f.Commit != c.HeadSHA {
		return ErrStale
	}
	names := untrusted.Line(strings.Join(f.Names, ", "), 200)
	if c.now.Sub(c.PhaseSince) < f.Deadline {
		return c.explain("Waiting for GitHub: " + names)
	}
	c.escalate(Escalation{
		Kind:       TimedOut,
		WhatFailed: fmt.Sprintf("GitHub's checks did not finish within %v: %s.", f.Deadline, names),
		NextStep: "See whether they are waiting for a runner or an approval. A required workflow that a path filter " +
			"skips never reports. Then try again.",
	})
	return nil
}

func (c *change) explain(reason string) error {
	if c.Reason == reason {
		return ErrStale
	}
	c.Reason = reason
	return nil
}

// RemoteChecksFinished carries GitHub's results: none for plain git, or where there is no CI.
// A failure counts even when it arrives after the task went to review.
type RemoteChecksFinished struct {
	Commit  string
	Results []CheckResult
}

func (f RemoteChecksFinished) apply(c *change) error {
	if !c.AwaitsRemoteChecks() || f.Commit != c.HeadSHA {
		return ErrStale
	}
	local := slices.DeleteFunc(slices.Clone(c.Verdict.Results), func(r CheckResult) bool { return r.Source == OnGitHub })
	results := append(local, f.Results...)
	if c.Phase == InReview && slices.Equal(results, c.Verdict.Results) {
		return ErrStale
	}
	c.Verdict.Results, c.Verdict.Done = results, true
	if len(c.Verdict.Failures()) > 0 {
		c.checksFailed()
	} else {
		c.review()
	}
	return nil
}

// AwaitsRemoteChecks reports whether GitHub's word on HeadSHA counts now: the commit has passed
// the repository's own checks, and has been delivered as it was asked for.
func (t Task) AwaitsRemoteChecks() bool {
	return t.Phase.in(Checking, InReview) && t.Verdict.LocalDone && t.HeadSHA == t.PushedSHA &&
		t.WantsPullRequest == t.PullRequest.Exists()
}

// checksFailed is the retry-then-escalate rule.
func (c *change) checksFailed() {
	c.Verdict.Done = true
	failures := c.Verdict.Failures()
	if last := len(c.Commits) - 1; last >= 0 && c.Commits[last].SHA == c.HeadSHA {
		c.Commits[last].Failed = namesOf(failures)
	}
	c.updatePullRequest()
	if c.Unattended {
		c.restAfterFailure(failures)
		return
	}
	if c.Attempts >= c.Rules.MaxAttempts && !c.personIsWaiting() {
		c.escalate(c.checksEscalation(fmt.Sprintf("after %s", count(c.Attempts, "attempt"))))
		return
	}
	c.Inbox = append(c.Inbox, Message{Text: revisionRequest(c.HeadSHA, failures)})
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
		text.WriteString("\nA check that also fails on the base may not be your doing, but it must still pass.")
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
			item = Evidence{Title: failure.Name + ": " + failure.Outcome, Text: "$ " + failure.Command + "\n" + failure.Output}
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

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
