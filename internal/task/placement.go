package task

import (
	"slices"
	"strings"
)

// WrongWorker means that the repository's setup steps need labels that this worker lacks. It costs no retry.
type WrongWorker struct{ Labels []string }

func (f WrongWorker) apply(c *change) error {
	// The task already asks for these labels, and still came here, so no worker has them.
	if slices.Equal(c.RunsOn, f.Labels) {
		return c.resumeAfter(notReadyRecheck,
			"Waiting for a worker whose HANDOFF_WORKER_LABELS has "+strings.Join(f.Labels, ", ")+".")
	}
	c.RunsOn = f.Labels
	return c.resumeAfter(0, "Moving to a worker with the labels "+strings.Join(f.Labels, ", "))
}

// SetupTested ends a task that only tests setup steps. Failure is a sentence, or empty.
type SetupTested struct{ Failure string }

func (f SetupTested) apply(c *change) error {
	if !c.TestsSetup() || !c.NeedsAgent() {
		return ErrStale
	}
	c.Inbox = nil
	if f.Failure == "" {
		c.enter(Closed, "The setup steps passed.")
		return nil
	}
	c.Flags = []Flag{{Kind: SetupFailed, Detail: f.Failure}}
	c.enter(Closed, f.Failure)
	return nil
}
