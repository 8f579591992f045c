package task

// The outcomes of running the checks on the base with the branch's test files added.
const (
	FailOnBase = "fail_on_base"
	PassOnBase = "pass_on_base"
	// BaseAlreadyFails means that the checks fail on the base without those tests too.
	BaseAlreadyFails = "base_already_fails"
	// NotSeparable means that the tests are in the same files as the code, so nothing was run.
	NotSeparable = "not_separable"
)

// NewTests says whether a commit's new and changed tests fail without the rest of the commit.
type NewTests struct {
	Outcome string        `json:"outcome"`
	Base    string        `json:"base"`
	Results []CheckResult `json:"results,omitempty"`
}

// Finding is the outcome as a sentence.
func (n NewTests) Finding() string {
	base := Short(n.Base)
	switch n.Outcome {
	case FailOnBase:
		return "The new or changed tests fail on the base, " + base + ", and pass on this branch."
	case PassOnBase:
		return "The new or changed tests also pass on the base, " + base + ", so they do not show that the change " +
			"was needed."
	case BaseAlreadyFails:
		return "The checks pass on this branch, and fail on the base, " + base + ", with or without the new or " +
			"changed tests."
	}
	return "The new or changed tests share their files with the code, so they were not tried on the base."
}
