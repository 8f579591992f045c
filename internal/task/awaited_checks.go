package task

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/untrusted"
)

// AwaitedCheck is a check on GitHub that only a person can bring on.
type AwaitedCheck struct {
	Name string `json:"name"`
	URL  string `json:"url,omitempty"`
	// Action says who must do what.
	Action string `json:"action"`
}

// ChecksAwaitPeople means that GitHub's checks have found no fault, and that the rest of them wait for people. The
// agent can do nothing about such a check, and there is no deadline for it.
type ChecksAwaitPeople struct {
	Commit string
	Checks []AwaitedCheck
	// Results are those of the other checks on GitHub, which have passed or are ignored.
	Results []CheckResult
}

func (f ChecksAwaitPeople) apply(c *change) error {
	results := c.Verdict.withRemote(f.Results)
	isSameWait := slices.Equal(f.Checks, c.Verdict.Awaited)
	isKnown := isSameWait && slices.Equal(results, c.Verdict.Results)
	if !c.AwaitsRemoteChecks() || f.Commit != c.HeadSHA || isKnown || c.Phase.in(InReview, NeedsHuman) {
		return ErrStale
	}
	c.Verdict.Results = results
	if isSameWait {
		c.updatePullRequest()
		return nil
	}
	if c.personIsWaiting() {
		c.restart()
		return nil
	}
	var sentences []string
	for _, check := range f.Checks {
		sentences = append(sentences, fmt.Sprintf("The check “%s” waits for a person. %s", check.Name, check.Action))
	}
	c.enter(WaitingForUser, untrusted.Line(strings.Join(sentences, " "), 600))
	c.Verdict.Awaited = f.Checks
	c.updatePullRequest()
	c.updateIssueComment()
	c.reply()
	return nil
}

// ChecksResumed means that there is something to wait for again on GitHub, in a task that was not waiting for it.
type ChecksResumed struct{ Commit string }

func (f ChecksResumed) apply(c *change) error {
	if !c.AwaitsRemoteChecks() || f.Commit != c.HeadSHA || c.Phase == Checking {
		return ErrStale
	}
	c.Verdict.Done = false
	// The next look at GitHub says which checks are still ignored.
	c.Verdict.Results = slices.DeleteFunc(slices.Clone(c.Verdict.Results),
		func(r CheckResult) bool { return r.Ignored })
	c.enter(Checking, "")
	c.updateIssueComment()
	c.do(Sync{})
	return nil
}

// ChecksWaitForPeople reports whether the task is WaitingForUser because of checks on GitHub.
func (t Task) ChecksWaitForPeople() bool {
	return t.Phase == WaitingForUser && len(t.Verdict.Awaited) > 0
}

// escalatedForRemoteChecks reports whether the task needs a human only because GitHub's checks failed or never
// finished. A later result on the same commit can end that.
func (t Task) escalatedForRemoteChecks() bool {
	if t.Phase != NeedsHuman || t.Escalation == nil {
		return false
	}
	failsLocally := slices.ContainsFunc(t.Verdict.Failures(), func(r CheckResult) bool { return r.Source != OnGitHub })
	return len(t.Verdict.Awaited) > 0 || t.Escalation.Kind == ChecksFailed && t.failsOnGitHub() && !failsLocally
}

// CanMarkReady reports whether the work is in review, or has checks that may be waiting for the draft to end.
func (t Task) CanMarkReady() bool {
	return t.Reviewable() || len(t.Verdict.Awaited) > 0 && t.PullRequest.Exists() && t.AwaitsRemoteChecks()
}
