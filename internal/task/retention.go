package task

import "time"

// Collection records that a task's checkpoints were deleted.
type Collection struct {
	// Seq is how far the log had come. No turn before it has files to rewind.
	Seq int64 `json:"seq,omitempty"`
	// Commit has the files that any later checkpoint starts from.
	Commit string `json:"commit,omitempty"`
}

// CheckpointsCollected leaves a task that ended before Cutoff with what the remote has, from which it can still go on.
type CheckpointsCollected struct {
	Cutoff time.Time
	Seq    int64
}

func (f CheckpointsCollected) apply(c *change) error {
	// Only the checkpoints have a merge of the base that was never pushed.
	needed := c.CanReopen() && c.TargetSHA != "" && (c.Merging() || c.HeadSHA != c.PushedSHA)
	if !c.Phase.Over() || c.PhaseSince.After(f.Cutoff) || needed {
		return ErrStale
	}
	if c.CanReopen() {
		c.Inbox = append(c.Inbox, Message{
			Text: "The task was closed for a long time. Your files are now those of the branch as it was last pushed.",
		})
	}
	c.follow(c.PushedSHA)
	c.agentGoesOn()
	c.Markers, c.Collected = NoMarkers, Collection{Seq: f.Seq, Commit: c.Delivered()}
	return nil
}
