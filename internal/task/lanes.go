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
)

// Lanes lists every lane, the most pressing first.
var Lanes = []Lane{NeedsHumanLane, WaitingLane, ReviewLane, RunningLane, StoppedLane, FinishedLane}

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

// headStart is for a task on which a little of a person's time goes far. It is bounded, so that no other waits for ever.
const headStart = 24 * time.Hour

// Place orders the tasks of one lane, lowest first. It does not depend on the clock, so it can be stored.
func (t Task) Place() int64 {
	switch {
	case t.Phase.Running(): // Its phase changes all the time, and rows would keep trading places.
		return -t.CreatedAt.UnixMilli()
	case t.Phase == Stopped || t.Phase.Over():
		return -t.PhaseSince.UnixMilli()
	case t.InOutage() || t.Phase == InReview && t.Verified():
		return t.PhaseSince.Add(-headStart).UnixMilli()
	}
	return t.PhaseSince.UnixMilli()
}
