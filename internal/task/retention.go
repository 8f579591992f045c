package task

import "time"

// Collection records that a task's checkpoints were deleted.
type Collection struct {
	// Seq is the log's last sequence number at the time. Turns before it can no longer be rewound.
	Seq int64 `json:"seq,omitempty"`
	// Commit has the files that any later checkpoint starts from.
	Commit string `json:"commit,omitempty"`
}

// CheckpointsCollected means that the checkpoints of a task that ended before Cutoff are deleted. If the task is
// reopened, it goes on from the pushed branch.
type CheckpointsCollected struct {
	Cutoff time.Time
	Seq    int64
}

func (f CheckpointsCollected) apply(c *change) error {
	// A merge of the base that was never pushed exists only in the checkpoints, so a task that can be reopened keeps
	// them.
	needed := c.CanReopen() && c.TargetSHA != "" && (c.Merging() || c.HeadSHA != c.PushedSHA)
	if !c.Phase.Over() || c.PhaseSince.After(f.Cutoff) || needed {
		return ErrStale
	}
	if c.CanReopen() {
		c.Inbox = append(c.Inbox, Message{
			Text: "The task was closed for a long time. Your files are now those of the branch as it was last pushed.",
		})
	}
	if c.Closing != nil && (c.Closing.Phase != InReview || c.HeadSHA != c.PushedSHA) {
		c.Closing = nil // The work that it was waiting with is gone.
	}
	c.follow(c.PushedSHA)
	c.finalizeRewinds()
	c.Markers = NoMarkers
	c.Collected = Collection{Seq: f.Seq, Commit: c.Delivered()}
	return nil
}
