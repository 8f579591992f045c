package task

import (
	"reflect"
	"slices"

	"github.com/handoff/handoff/internal/untrusted"
)

// MergeRules is what GitHub last said about merging the pull request.
type MergeRules struct {
	// Commit, Base and State are the pull request's head, base and merge state at the time.
	Commit string `json:"commit"`
	Base   string `json:"base"`
	State  string `json:"state,omitempty"`
	// Methods are the allowed merge methods, in order of preference.
	Methods []string `json:"methods,omitempty"`
	// Blockers are sentences that say why the base's rules do not allow a merge.
	Blockers []string `json:"blockers,omitempty"`
	HasQueue bool     `json:"has_queue,omitempty"`
}

// QueueState is where a pull request stands with GitHub's merge queue. It is empty if it has never been there.
type QueueState string

// The states of a QueueEntry.
const (
	InQueue QueueState = "queued"
	// LeavingQueue means that the work is no longer ready, and that Handoff has yet to take it out of the queue.
	LeavingQueue QueueState = "leaving"
	LeftQueue    QueueState = "dropped"
)

// QueueEntry is the pull request's newest stay in the merge queue.
type QueueEntry struct {
	State  QueueState `json:"state"`
	Commit string     `json:"commit"`
	// By names who added it, if they did so through Handoff.
	By string `json:"by,omitempty"`
	// Reason is a sentence that says why it left the queue.
	Reason string `json:"reason,omitempty"`
}

// MergeRules returns the rules that were read for the newest commit and the present base, or none.
func (t Task) MergeRules() MergeRules {
	if rules := t.Review.Rules; rules.Commit == t.HeadSHA && rules.Base == t.BaseRef && !t.Phase.Over() {
		return rules
	}
	return MergeRules{}
}

// InMergeQueue reports whether the task waits for GitHub's merge queue.
func (t Task) InMergeQueue() bool { return t.Phase == InReview && t.Review.Queue.State == InQueue }

// DroppedFromQueue reports whether the newest commit has left the merge queue without being merged.
func (t Task) DroppedFromQueue() bool {
	return t.Review.Queue.State == LeftQueue && t.Review.Queue.Commit == t.HeadSHA && !t.Phase.Over()
}

// MergeRulesRead carries GitHub's answer about the pull request.
type MergeRulesRead struct {
	Rules MergeRules
	// Before is the task's entry when GitHub was asked. An answer from before a person's merge is out of date.
	Before QueueEntry
	Queued bool
}

func (f MergeRulesRead) apply(c *change) error {
	joined := f.Queued && !c.InMergeQueue() && c.Review.Queue.State != LeavingQueue
	unchanged := reflect.DeepEqual(f.Rules, c.Review.Rules) && !joined
	if c.Phase != InReview || f.Before != c.Review.Queue || unchanged {
		return ErrStale
	}
	c.Review.Rules = f.Rules
	if joined {
		c.Review.Queue = QueueEntry{State: InQueue, Commit: f.Rules.Commit}
	}
	return nil
}

// MergeQueued means that a person has added Commit to the merge queue.
type MergeQueued struct{ By, Commit string }

func (f MergeQueued) apply(c *change) error {
	if !c.PullRequest.Exists() || c.Phase.Over() || c.InMergeQueue() && c.Review.Queue.By != "" {
		return ErrStale
	}
	c.Review.Queue = QueueEntry{State: InQueue, Commit: f.Commit, By: f.By}
	c.reviewed(c.now)
	c.do(Sync{})
	return nil
}

func (f MergeQueued) action(t Task) Action {
	return Action{
		Name:   "review.merge_queued",
		Detail: f.Commit + " into " + t.BaseRef + " " + t.PullRequest.URL,
		Told:   "added " + Short(f.Commit) + " to the merge queue of " + t.BaseRef,
	}
}

// MergeDequeued means that the pull request has left the merge queue without being merged.
type MergeDequeued struct {
	// Entry is the task's entry when GitHub was asked.
	Entry  QueueEntry
	Reason string
}

func (f MergeDequeued) apply(c *change) error {
	if f.Entry != c.Review.Queue || !slices.Contains([]QueueState{InQueue, LeavingQueue}, f.Entry.State) {
		return ErrStale
	}
	c.Review.Queue.State = LeftQueue
	c.Review.Queue.Reason = untrusted.Line(f.Reason, 300)
	return nil
}

func (MergeDequeued) action(t Task) Action {
	return Action{Name: "review.merge_dequeued", Detail: t.Review.Queue.Reason}
}

// leaveQueueIfUnready keeps the merge queue from merging work that a person has since reopened or objected to.
func (c *change) leaveQueueIfUnready(before Task) {
	if c.Review.Queue.State != InQueue || c.Phase == Merged {
		return
	}
	objected := len(c.Review.ChangeRequests) > len(before.Review.ChangeRequests)
	lostApproval := len(c.Approvals()) == 0 && len(before.Approvals()) > 0
	if c.Phase != InReview || objected || lostApproval {
		c.Review.Queue.State = LeavingQueue
		c.do(Sync{})
	}
}
