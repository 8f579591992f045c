package task

// EvidenceState is how far the runs that follow a pass have come: the checks with the old tests put back, and with the
// new tests on the base. Review does not wait for them. The names are a storage format.
type EvidenceState string

// The states.
const (
	// EvidenceComplete also covers a commit that needs no further run.
	EvidenceComplete EvidenceState = ""
	EvidenceAwaited  EvidenceState = "awaited"
)

// EvidencePending reports whether further evidence on HeadSHA is still being gathered.
func (t Task) EvidencePending() bool { return t.Verdict.Evidence == EvidenceAwaited }
