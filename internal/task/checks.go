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
	// SARIF is the path, in the repository, of the code scanning report that the command writes.
	SARIF string `json:"sarif,omitempty"`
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
	// ExitCode is nil for a check on GitHub, and for one that was killed.
	ExitCode *int `json:"exit_code,omitempty"`
	// Outcome is short, such as "exit code 1" or "failure".
	Outcome string `json:"outcome"`
	// FailsOnBase means that this failed check also fails on the base. It still counts as a failure.
	FailsOnBase bool `json:"fails_on_base,omitempty"`
	// Ignored means that the repository's settings ignore this check. It neither fails the commit nor verifies it.
	Ignored bool `json:"ignored,omitempty"`
	// Output is the part of a failed check's log that matters.
	Output string `json:"output,omitempty"`
}

// Event returns the result as an entry for the log.
func (r CheckResult) Event(commit string) event.Event {
	return event.New(event.CheckFinished{
		Name: r.Name, Commit: commit, Source: r.Source, Passed: r.Passed, Outcome: r.Outcome, Output: r.Output,
		Ignored: r.Ignored,
	})
}

// Verdict gathers the results for one commit.
type Verdict struct {
	Results   []CheckResult `json:"results,omitempty"`
	LocalDone bool          `json:"local_done,omitempty"`
	NewTests  NewTests      `json:"new_tests,omitzero"`
	// Evidence says whether the runs that follow a pass have been made.
	Evidence EvidenceState `json:"evidence,omitempty"`
	// EvidenceFault is why the evidence was abandoned.
	EvidenceFault string `json:"evidence_fault,omitempty"`
	// Reruns are the checks that GitHub was asked to run again, by name.
	Reruns map[string]Rerun `json:"reruns,omitempty"`
	// Awaited has the checks for which the task is WaitingForUser, or for which it escalated because they were late.
	Awaited []AwaitedCheck `json:"awaited,omitempty"`
	// Unseen says which of GitHub's checks Handoff could not read, if any.
	Unseen string `json:"unseen,omitempty"`
	// BeforeRetitle has the results from before the agent changed only the pull request's title.
	BeforeRetitle []CheckResult `json:"before_retitle,omitempty"`
	// Done means that no further result is expected.
	Done bool `json:"done,omitempty"`
}

// Rerun is a request to GitHub to repeat a check's run. RunID is 0 if GitHub refused.
type Rerun struct {
	RunID int64     `json:"run_id"`
	At    time.Time `json:"at"`
}

// ChecksRerun records the one rerun that a cancelled or timed-out check gets on a commit.
type ChecksRerun struct {
	Commit string
	// RunIDs has Rerun.RunID for each check, by name.
	RunIDs map[string]int64
}

func (f ChecksRerun) apply(c *change) error {
	if !c.AwaitsRemoteChecks() || f.Commit != c.HeadSHA {
		return ErrStale
	}
	reruns := map[string]Rerun{}
	for name, id := range f.RunIDs {
		reruns[name] = Rerun{id, c.now}
	}
	maps.Copy(reruns, c.Verdict.Reruns)
	c.Verdict.Reruns = reruns
	c.Verdict.Done = false
	c.enter(Checking, "")
	c.do(Sync{})
	return nil
}

// Failures returns the results that did not pass, and are not ignored.
func (v Verdict) Failures() []CheckResult {
	return slices.DeleteFunc(slices.Clone(v.Results), func(r CheckResult) bool { return r.Passed || r.Ignored })
}

// judged reports whether a check that counts ran on the commit.
func (v Verdict) judged() bool {
	return slices.ContainsFunc(v.Results, func(r CheckResult) bool { return !r.Ignored && r.Outcome != "skipped" })
}

// overlooksCheck reports whether an ignored check has not passed.
func (v Verdict) overlooksCheck() bool {
	return slices.ContainsFunc(v.Results, func(r CheckResult) bool { return r.Ignored && !r.Passed })
}

// withRemote returns the results, with others in place of those from GitHub.
func (v Verdict) withRemote(remote []CheckResult) []CheckResult {
	local := slices.DeleteFunc(slices.Clone(v.Results), func(r CheckResult) bool { return r.Source == OnGitHub })
	return append(local, remote...)
}

// Has reports whether the result is already known.
func (v Verdict) Has(result CheckResult) bool { return slices.Contains(v.Results, result) }

func (v Verdict) passed() bool { return v.Done && len(v.Failures()) == 0 }

// LocalChecksFinished carries the results of the repository's own checks.
type LocalChecksFinished struct {
	Commit   string
	Results  []CheckResult
	NewTests NewTests
	// AwaitsEvidence means that the checks passed, and that EvidenceGathered is to follow.
	AwaitsEvidence bool
	// Reports come from the tools that validate the change.
	Reports []ToolReport
	// BaseFailures and BaseSymptoms replace the task's.
	BaseFailures map[string]bool
	BaseSymptoms []uint32
	// Broken is set if the checks ran in an environment that is broken without the task's work too.
	Broken *SetupFailure
}

// Passed reports whether no check failed.
func (f LocalChecksFinished) Passed() bool { return len(Verdict{Results: f.Results}.Failures()) == 0 }

func (f LocalChecksFinished) apply(c *change) error {
	if !c.NeedsLocalChecks() || f.Commit != c.HeadSHA {
		return ErrStale
	}
	c.forgetFaults()
	c.Reason = ""
	c.BaseFailures = f.BaseFailures
	c.BaseSymptoms = f.BaseSymptoms
	c.Verdict = Verdict{Results: f.Results, NewTests: f.NewTests, LocalDone: true}
	if f.AwaitsEvidence {
		c.Verdict.Evidence = EvidenceAwaited
	}
	c.flagBrokenSetup(f.Broken)
	c.takeReports(f.Reports)
	if len(c.Verdict.Failures()) > 0 {
		c.checksFailed(f.Broken)
		return nil
	}
	if c.sendFindings() {
		return nil
	}
	c.do(Sync{})
	c.waitIfHeld()
	return nil
}

// SecondOpinionStarted carries what is known before the second opinion, which can take minutes, so that a stop does not
// lose it. LocalChecksFinished follows.
type SecondOpinionStarted struct {
	Commit  string
	Results []CheckResult
	Reports []ToolReport
}

func (f SecondOpinionStarted) apply(c *change) error {
	if !c.NeedsLocalChecks() || f.Commit != c.HeadSHA {
		return ErrStale
	}
	c.Verdict.Results = f.Results
	c.takeReports(f.Reports)
	return nil
}

// RemoteChecksPending names the checks that GitHub has yet to finish.
type RemoteChecksPending struct {
	Commit string
	Names  []string
	// Deadline is how long the task waits for them.
	Deadline time.Duration
	// Results, if there are any, are those of the other checks on GitHub, which have passed or are ignored.
	Results []CheckResult
}

// RunningChecksDeadline is how long a task waits for checks that have started.
const RunningChecksDeadline = 6 * time.Hour

func (f RemoteChecksPending) apply(c *change) error {
	if c.Phase != Checking || !c.AwaitsRemoteChecks() || f.Commit != c.HeadSHA {
		return ErrStale
	}
	names := untrusted.Line(strings.Join(f.Names, ", "), 200)
	results := c.Verdict.withRemote(f.Results)
	hasNews := len(f.Results) > 0 && !slices.Equal(results, c.Verdict.Results)
	if hasNews {
		c.Verdict.Results = results
	}
	if c.now.Sub(c.ChecksSince()) < f.Deadline {
		if err := c.explain("Waiting for GitHub: " + names); !hasNews {
			return err
		}
		return nil
	}
	c.escalate(Escalation{
		Kind:       TimedOut,
		WhatFailed: fmt.Sprintf("GitHub's checks did not finish within %v: %s.", f.Deadline, names),
		NextStep: "See whether they are waiting for a runner or an approval. A required workflow that a path filter " +
			"skips never reports, and some checks start only once the pull request is marked ready. " +
			"The task goes on by itself when they finish.",
	})
	c.Verdict.Awaited = []AwaitedCheck{{Name: names}}
	return nil
}

// explain changes only the reason. A reason that the task already shows is stale, which spares a write.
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
	// Unseen is as in Verdict.
	Unseen string
	// Reports has GitHub's code scanning alerts.
	Reports []ToolReport
}

func (f RemoteChecksFinished) apply(c *change) error {
	if !c.AwaitsRemoteChecks() || f.Commit != c.HeadSHA {
		return ErrStale
	}
	results := c.Verdict.withRemote(f.Results)
	hasNews := c.takeReports(f.Reports)
	if c.Phase == InReview && !hasNews && slices.Equal(results, c.Verdict.Results) && f.Unseen == c.Verdict.Unseen {
		return ErrStale
	}
	if c.Phase == NeedsHuman && c.Verdict.Done && len(Verdict{Results: results}.Failures()) > 0 {
		return ErrStale // The escalation stands.
	}
	c.Verdict.Results = results
	c.Verdict.Unseen = f.Unseen
	c.Verdict.Done = true
	if len(c.Verdict.Failures()) > 0 {
		c.checksFailed(nil)
	} else {
		c.review()
	}
	return nil
}

// AwaitsRemoteChecks reports whether the task is ready for the results of GitHub's checks: HeadSHA has passed the local
// checks, is pushed, and has its pull request if one was wanted.
func (t Task) AwaitsRemoteChecks() bool {
	isWatching := t.Phase.in(Checking, InReview) || t.ChecksWaitForPeople() || t.escalatedForRemoteChecks()
	return isWatching && t.Verdict.LocalDone && t.HeadSHA == t.PushedSHA &&
		t.WantsPullRequest == t.PullRequest.Exists() && !t.ChecksMerge()
}

// ChecksSince is when the wait for GitHub's checks began. They cannot start before the push or the pull request.
func (t Task) ChecksSince() time.Time {
	if t.PublishedAt.After(t.PhaseSince) {
		return t.PublishedAt
	}
	return t.PhaseSince
}
