package task

import "time"

// Review holds people's decisions on the task's work.
type Review struct {
	Decisions
	// Last has each reviewer's last review.
	Last []LastReview `json:"last,omitempty"`
	// Retracted has the IDs of the reviews on GitHub that were withdrawn or dismissed in Handoff.
	Retracted []int64 `json:"retracted,omitempty"`
	// CleanUpdates are successive heads, each of which only merges the base into the one before, without conflicts.
	CleanUpdates []string `json:"clean_updates,omitempty"`
	// CoRequesters asked for the work besides the task's Requester.
	CoRequesters []Person `json:"co_requesters,omitempty"`
	// Ready means that the pull request is not a draft.
	Ready bool `json:"ready,omitempty"`
	// MergeCheck is the newest merge whose result had to be checked first.
	MergeCheck *MergeCheck `json:"merge_check,omitempty"`
	// EndedBy names who merged the work or closed its pull request, if they did so through Handoff.
	EndedBy string  `json:"ended_by,omitempty"`
	Landing Landing `json:"landing,omitzero"`
	// MergedBy names who GitHub says merged the pull request.
	MergedBy string     `json:"merged_by,omitempty"`
	Rules    MergeRules `json:"merge_rules,omitzero"`
	Queue    QueueEntry `json:"merge_queue,omitzero"`
}

// Landing is a merge commit on a plain git repository's base branch, and that branch's commit before it.
type Landing struct {
	Before string `json:"before"`
	Commit string `json:"commit"`
}

// Reviewable reports whether the task is in review with a pushed commit that a person can approve or merge.
func (t Task) Reviewable() bool {
	return t.Phase == InReview && t.HeadSHA != "" && t.HeadSHA == t.PushedSHA && t.OnGitHub == t.PullRequest.Exists()
}

// CanClosePullRequest reports whether the task is idle and has a pull request.
func (t Task) CanClosePullRequest() bool { return t.Phase.Idle() && t.PullRequest.Exists() }

// AgentIsBusy reports whether the agent is at work, or is about to be.
func (t Task) AgentIsBusy() bool { return t.NeedsAgent() }

// reviewed records the time of the first review. It ignores reviews from before the task first reached InReview, so
// that the wait for review is never negative.
func (c *change) reviewed(at time.Time) {
	if c.ReviewedAt.IsZero() && !c.ReadyAt.IsZero() && !at.Before(c.ReadyAt.Truncate(time.Second)) {
		c.ReviewedAt = at
		if at.Before(c.ReadyAt) { // GitHub gives whole seconds.
			c.ReviewedAt = c.ReadyAt
		}
	}
}

// MarkedReady means that a person took the pull request out of draft.
type MarkedReady struct{ Commit string }

func (MarkedReady) apply(c *change) error {
	if c.Phase.Over() || !c.PullRequest.Exists() {
		return ErrStale
	}
	c.Review.Ready = true
	c.do(Sync{}) // Checks may have been waiting for this.
	return nil
}

// DraftChanged means that GitHub now says whether the pull request is a draft.
type DraftChanged struct{ Draft bool }

func (f DraftChanged) apply(c *change) error {
	if c.Review.Ready != f.Draft || c.Phase.Over() {
		return ErrStale
	}
	c.Review.Ready = !f.Draft
	c.do(Sync{})
	return nil
}

// WorkMerged means that a person has merged Commit into the base. It applies in any phase, since the merge has
// happened.
type WorkMerged struct {
	By, Commit string
	Landing    Landing
}

func (f WorkMerged) apply(c *change) error {
	if c.Phase == Merged && c.Review.EndedBy != "" {
		return ErrStale
	}
	_ = PullRequestEnded{Merged: true}.apply(c) // Stale if GitHub reported the merge first.
	c.Review.EndedBy = f.By
	c.Review.Landing = f.Landing
	c.Review.MergeCheck = nil
	return nil
}

// PullRequestClosed means that a person has closed the pull request at Commit, without merging it.
type PullRequestClosed struct{ By, Commit string }

func (f PullRequestClosed) apply(c *change) error {
	if c.Phase == Merged || !c.PullRequest.Exists() {
		return ErrStale
	}
	_ = PullRequestEnded{}.apply(c) // Stale if GitHub reported the closing first.
	c.Review.EndedBy = f.By
	return nil
}

// CommentsSent is a person's line comments, as one message.
type CommentsSent struct {
	Message Message
	Count   int
	By      Person
	// Commit is the one that the person saw.
	Commit string
	// Own means that a requester wrote them, in a repository that requires a second reviewer. They are then no review.
	Own bool
}

func (f CommentsSent) apply(c *change) error {
	c.noteReview(LastReview{By: f.By, Commit: f.Commit, At: c.now})
	if !f.Own {
		c.reviewed(c.now)
	}
	return MessageReceived{Message: f.Message, By: f.By}.apply(c)
}
