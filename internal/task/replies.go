package task

import (
	"slices"
	"time"
)

// maxEarlierThreads limits how many replies the end of one run posts.
const maxEarlierThreads = 20

// Thread is where on GitHub a person asked for something.
type Thread struct {
	// Number is the or the pull request's, and Key names the comment or the review.
	Number int    `json:"number"`
	Key    string `json:"key"`
	// Before is the task's head when the person asked.
	Before string `json:"before,omitempty"`
}

// Threads returns the requests on GitHub that the task's reply answers, oldest first.
func (t Task) Threads() []Thread {
	return slices.DeleteFunc(append(slices.Clone(t.EarlierThreads), t.Thread),
		func(thread Thread) bool { return thread.Number == 0 })
}

// askedIn records the thread of a new request. Earlier threads are kept if they still await their final reply.
func (c *change) askedIn(thread Thread) {
	var waiting []Thread
	if !c.Phase.Idle() || c.ReplyOwed {
		waiting = c.Threads()
	}
	thread.Before = c.HeadSHA
	c.Thread = thread
	c.EarlierThreads = waiting[max(0, len(waiting)-maxEarlierThreads):]
}

func (c *change) reply() {
	if len(c.Threads()) > 0 {
		c.ReplyOwed = true
		c.do(Reply)
	}
}

// changedSinceAsked reports whether the head has moved since any of the open requests.
func (t Task) changedSinceAsked() bool {
	return t.HeadSHA != t.Thread.Before ||
		slices.ContainsFunc(t.EarlierThreads, func(thread Thread) bool { return t.HeadSHA != thread.Before })
}

// Replied means that every thread has a reply that reports the phase which began at PhaseSince.
type Replied struct{ PhaseSince time.Time }

func (f Replied) apply(c *change) error {
	if !c.ReplyOwed || !f.PhaseSince.Equal(c.PhaseSince) {
		return ErrStale
	}
	c.ReplyOwed = false
	return nil
}
