package task

import "slices"

// The kinds of flag that come from a commit's diff.
const (
	TestDeleted      = "test_deleted"
	TestSkipped      = "test_skipped"
	AssertionRemoved = "assertion_removed"
	CheckChanged     = "check_changed"
	NotInspected     = "not_inspected"
	// OldTestsFail comes from running the checks. The other kinds come from reading the diff.
	OldTestsFail = "old_tests_fail"

	TestChanged         = "test_changed"
	CIChanged           = "ci_changed"
	AgentConfigChanged  = "agent_config_changed"
	DependenciesChanged = "dependencies_changed"
	// SuspectContent is content that is rarely meant, such as conflict markers or what tools leave behind.
	SuspectContent = "suspect_content"
)

// Weakens reports whether the flag keeps a commit from being verified.
func (f Flag) Weakens() bool {
	return slices.Contains(
		[]string{TestDeleted, TestSkipped, AssertionRemoved, CheckChanged, NotInspected, OldTestsFail}, f.Kind,
	)
}

func (f Flag) ofCommit() bool {
	return f.Weakens() ||
		slices.Contains([]string{TestChanged, CIChanged, AgentConfigChanged, DependenciesChanged, SuspectContent},
			f.Kind)
}

// ForkMoved means that the merge base of Commit and the base branch is now Fork, as after a person's rebase.
type ForkMoved struct{ Commit, Fork string }

func (f ForkMoved) apply(c *change) error {
	if !c.NeedsLocalChecks() || f.Commit != c.HeadSHA {
		return ErrStale
	}
	c.ForkSHA = f.Fork
	c.BaseFailures = nil
	c.forgetInspection()
	return nil
}

// Inspected carries what Handoff found in the whole diff from the base to Commit.
type Inspected struct {
	Commit string
	Flags  []Flag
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

// Weakened reports whether the change weakens tests or checks, so that passing them proves less than before.
func (t Task) Weakened() bool { return slices.ContainsFunc(t.Flags, Flag.Weakens) }

// Verified reports whether checks ran on HeadSHA, all of them passed, and no test was weakened.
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
		return "The checks pass only with this change's edits to the tests."
	case t.Weakened() && t.countFlags(NotInspected) == 0:
		return "This change weakens a test or alters a check."
	case !t.Verdict.Done && (t.Phase == Checking || len(t.Verdict.Results) > 0):
		return "The checks have not finished."
	case len(t.Verdict.Results) == 0:
		return "No check ran on this commit."
	case t.InspectedSHA != t.HeadSHA || t.Weakened():
		return "This commit was not fully inspected for weakened tests."
	case t.Verdict.Evidence != EvidenceComplete:
		return t.whyEvidenceIsMissing()
	}
	return ""
}
