package task

import (
	"slices"
	"strings"
)

// Phase is a task's step in the lifecycle.
type Phase string

// The phases.
const (
	Queued         Phase = "queued"
	Preparing      Phase = "preparing"
	Working        Phase = "working"
	WaitingForUser Phase = "waiting_for_user"
	Checking       Phase = "checking"
	InReview       Phase = "in_review"
	NeedsHuman     Phase = "needs_human"
	Stopped        Phase = "stopped"
	Merged         Phase = "merged"
	Closed         Phase = "closed"
)

// Phases lists every phase.
var Phases = []Phase{
	Queued,
	Preparing,
	Working,
	WaitingForUser,
	Checking,
	InReview,
	NeedsHuman,
	Stopped,
	Merged,
	Closed,
}

// RunningPhases are those in which Handoff has the next move.
var RunningPhases = []Phase{Queued, Preparing, Working, Checking}

// OpenPhases are those that are not over.
var OpenPhases = slices.DeleteFunc(slices.Clone(Phases), Phase.Over)

// Running reports whether Handoff has the next move.
func (p Phase) Running() bool { return p.in(RunningPhases...) }

// Idle reports whether nothing happens to the task until a person acts.
func (p Phase) Idle() bool { return p.in(InReview, NeedsHuman, Stopped) }

// Over reports whether the task has ended. Only reopening it brings it back.
func (p Phase) Over() bool { return p.in(Merged, Closed) }

// Words is the phase as a sentence names it.
func (p Phase) Words() string { return strings.ReplaceAll(string(p), "_", " ") }

func (p Phase) in(phases ...Phase) bool { return slices.Contains(phases, p) }

// State returns the name that GitHub's agent tasks API gives to the task's phase.
func (t Task) State() string {
	switch t.Phase {
	case Preparing, Working, Checking:
		return "in_progress"
	case InReview, Merged, Closed:
		return "completed"
	case Stopped:
		return "cancelled"
	case NeedsHuman:
		if t.Escalation.Kind == TimedOut {
			return "timed_out"
		}
		return "failed"
	}
	return string(t.Phase)
}

// NeedsAgent reports whether the agent has the next move.
func (t Task) NeedsAgent() bool { return t.Phase.in(Queued, Preparing, Working) }

// NeedsSession reports whether the task waits for a worker to run the agent or the checks.
func (t Task) NeedsSession() bool { return t.NeedsAgent() || t.NeedsLocalChecks() || t.ChecksMerge() }

// NeedsLocalChecks reports whether the repository's own checks have yet to judge HeadSHA.
func (t Task) NeedsLocalChecks() bool { return t.Phase == Checking && !t.Verdict.LocalDone }
