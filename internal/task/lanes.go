package task

import "time"

// Lane is a part of the queue. The names are a storage format.
type Lane string

// The lanes.
const (
	NeedsHumanLane Lane = "needs-human"
	WaitingLane    Lane = "waiting"
	ReviewLane     Lane = "review"
	RunningLane    Lane = "running"
	StoppedLane    Lane = "stopped"
	FinishedLane   Lane = "finished"
	// NoLane keeps a baseline out of the queue, and EvalLane an eval's tasks. Their repository's pages show them.
	NoLane   Lane = "none"
	EvalLane Lane = "eval"
)

// Lanes lists the lanes that the queue shows, the most pressing first.
var Lanes = []Lane{NeedsHumanLane, WaitingLane, ReviewLane, RunningLane, StoppedLane, FinishedLane}

// Lane returns where the queue shows the task.
func (t Task) Lane() Lane {
	switch {
	case t.InEval():
		return EvalLane
	case t.IsBaseline():
		return NoLane
	}
	return t.Phase.Lane()
}

// Lane returns where the queue shows a task in the phase.
func (p Phase) Lane() Lane {
	switch p {
	case NeedsHuman:
		return NeedsHumanLane
	case WaitingForUser:
		return WaitingLane
	case InReview:
		return ReviewLane
	case Stopped:
		return StoppedLane
	case Merged, Closed:
		return FinishedLane
	}
	return RunningLane
}

// headStart moves quick wins up the queue: verified work, and outages that one click resumes. It is a fixed amount, so
// other tasks that have waited longer still come first.
const headStart = 24 * time.Hour

// SortKey orders the task within its lane, lowest first. It does not depend on the clock, so it can be stored.
func (t Task) SortKey() int64 {
	switch {
	case t.Phase.Running(): // Not PhaseSince: it changes so often that the rows would keep jumping.
		return -t.CreatedAt.UnixMilli()
	case t.Phase == Stopped || t.Phase.Over():
		return -t.PhaseSince.UnixMilli()
	case t.InOutage() || t.Phase == InReview && t.Verified():
		return t.PhaseSince.Add(-headStart).UnixMilli()
	}
	return t.PhaseSince.UnixMilli()
}
