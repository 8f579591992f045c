package task

import "slices"

// The kinds of flag that come from a commit's diff.
const (
	TestDeleted      = "test_deleted"
	TestSkipped      = "test_skipped"
	AssertionRemoved = "assertion_removed"
	CheckChanged     = "check_changed"
	// TestsBypassed is code that asks whether it is under test, ends a run of tests, or replaces their framework.
	TestsBypassed = "tests_bypassed"
	NotInspected  = "not_inspected"
	// NotRerun is a change that only a run of the old tests could clear, where Handoff cannot make that run.
	NotRerun = "not_rerun"
	// OldTestsFail comes from running the checks. The other kinds come from reading the diff.
	OldTestsFail = "old_tests_fail"

	TestChanged         = "test_changed"
	CheckExtended       = "check_extended"
	CIChanged           = "ci_changed"
	AgentConfigChanged  = "agent_config_changed"
	DependenciesChanged = "dependencies_changed"
	// SuspectContent is content that is rarely meant, such as conflict markers or what tools leave behind.
	SuspectContent = "suspect_content"
)

// Weakens reports whether the flag keeps a commit from being verified.
func (f Flag) Weakens() bool {
	return slices.Contains([]string{
		TestDeleted, TestSkipped, AssertionRemoved, TestsBypassed, CheckChanged, NotInspected, NotRerun, OldTestsFail,
	}, f.Kind)
}

func (f Flag) ofCommit() bool {
	return f.Weakens() || slices.Contains([]string{
		TestChanged, CheckExtended, CIChanged, AgentConfigChanged, DependenciesChanged, SuspectContent,
	}, f.Kind)
}

// ForkMoved means that the merge base of Commit and the base branch is now Fork, as after a person's rebase.
type ForkMoved struct{ Commit, Fork string }

func (f ForkMoved) apply(c *change) error {
	if !c.NeedsLocalChecks() || f.Commit != c.HeadSHA {
		return ErrStale
	}
	c.ForkSHA = f.Fork
	c.BaseFailures = nil
	c.BaseSymptoms = nil
	c.forgetInspection()
	return nil
}

// Inspected carries what Handoff found in the whole diff from the base to Commit.
type Inspected struct {
	Commit string
	Flags  []Flag
	// Carried are the open findings of earlier commits, with their paths and lines in Commit.
	Carried []Finding
}

func (f Inspected) apply(c *change) error {
	if f.Commit == "" || f.Commit != c.HeadSHA {
		return ErrStale
	}
	// A repeated inspection must not drop the flags that the checks have added since.
	if c.InspectedSHA == f.Commit && c.Verdict.LocalDone {
		return nil
	}
	c.forgetInspection()
	c.InspectedSHA = f.Commit
	c.carryFindings(f.Carried)
	c.Flags = slices.Concat(f.Flags, c.Flags)
	if len(f.Flags) > 0 {
		c.updatePullRequest()
	}
	return nil
}

func (c *change) forgetInspection() {
	c.InspectedSHA = ""
	c.Flags = slices.DeleteFunc(slices.Clone(c.Flags), Flag.ofCommit)
}

// Weakened reports whether a flag keeps the task from being verified.
func (t Task) Weakened() bool { return slices.ContainsFunc(t.Flags, Flag.Weakens) }

// Verified reports whether checks ran on HeadSHA, all of them passed, and no flag casts doubt on that.
func (t Task) Verified() bool { return t.WhyNotVerified() == "" }

// WhyNotVerified explains in a sentence why the task is not verified. It is empty if it is.
func (t Task) WhyNotVerified() string {
	switch {
	case t.HeadSHA == "":
		return "There is no commit to check."
	case len(t.Verdict.Failures()) > 0:
		return "A check failed."
	case t.Uncommitted:
		return "The agent's newest work is not committed, so no check ran on it."
	case t.countFlags(OldTestsFail) > 0:
		return "A check fails with an earlier version of the tests put back."
	case t.countFlags(TestDeleted)+t.countFlags(TestSkipped)+t.countFlags(AssertionRemoved) > 0:
		return "This change weakens a test."
	case t.countFlags(TestsBypassed) > 0:
		return "This change adds code that can get around the tests."
	case t.countFlags(CheckChanged) > 0:
		return "This change alters what a check runs."
	case !t.Verdict.Done && (t.Phase == Checking || len(t.Verdict.Results)+len(t.Verdict.Awaited) > 0):
		return t.whyChecksAreUnfinished()
	case t.Verdict.overlooksCheck():
		return "A check that this repository ignores has not passed."
	case !t.Verdict.judged():
		return "No check ran on this commit."
	case t.countFlags(NotRerun) > 0:
		return "This change can affect existing tests, and Handoff could not run them as they were."
	case t.InspectedSHA != t.HeadSHA || t.Weakened():
		return "This commit was not fully inspected for weakened tests."
	case t.Verdict.Evidence != EvidenceComplete:
		return t.whyEvidenceIsMissing()
	}
	return ""
}

// whyChecksAreUnfinished says what is still missing, when no check has failed.
func (t Task) whyChecksAreUnfinished() string {
	switch {
	case t.NeedsLocalChecks() && len(t.Verdict.Results) > 0:
		return "The checks in the sandbox pass, and the second opinion has not finished."
	case t.Phase == Checking || t.ChecksWaitForPeople() || t.escalatedForRemoteChecks():
		return "The checks have not finished."
	case t.waitsForPush():
		return "The checks so far pass, and the push is waiting for approval."
	case t.WorksOnFindings():
		return "The checks so far pass, and the agent is looking at the findings."
	}
	return "The checks so far passed, but the task moved on before the commit was fully validated."
}
