package task

import (
	"slices"
	"time"
)

// Review holds people's decisions on the task's work.
type Review struct {
	// Approvals has each person's newest approval, whichever commit it was for.
	Approvals []Approval `json:"approvals,omitempty"`
	// CoRequesters asked for the work besides the task's Requester.
	CoRequesters []Person `json:"co_requesters,omitempty"`
	// Ready means that the pull request is not a draft.
	Ready bool `json:"ready,omitempty"`
	// EndedBy names who merged the work or closed its pull request, if they did so through Handoff.
	EndedBy string  `json:"ended_by,omitempty"`
	Landing Landing `json:"landing,omitzero"`
}

// Approval is one person's approval of one commit.
type Approval struct {
	By     Person    `json:"by"`
	Commit string    `json:"commit"`
	At     time.Time `json:"at"`
	// ReviewID is the ID of the review on GitHub. Later reviews have higher IDs.
	ReviewID int64 `json:"review_id,omitempty"`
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

// Approvals returns the approvals that count, which are all for the newest commit. A requester's approval counts only
// if several people requested the work and someone else has approved too.
func (t Task) Approvals() []Approval {
	current := slices.DeleteFunc(slices.Clone(t.Review.Approvals),
		func(a Approval) bool { return a.Commit != t.HeadSHA })
	if t.SharesRequest() && len(current) > 1 {
		return current
	}
	return slices.DeleteFunc(current, func(a Approval) bool { return t.RequestedBy(a.By) })
}

// VoidApprovals returns the approvals that do not count.
func (t Task) VoidApprovals() []Approval {
	counted := t.Approvals()
	return slices.DeleteFunc(slices.Clone(t.Review.Approvals),
		func(a Approval) bool { return slices.Contains(counted, a) })
}

// ApprovedBy reports whether the person has approved the newest commit.
func (t Task) ApprovedBy(person Person) bool {
	return slices.ContainsFunc(t.Review.Approvals,
		func(a Approval) bool { return a.Commit == t.HeadSHA && a.By.Is(person) })
}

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

// CommitApproved is a person's approval of exactly that commit.
type CommitApproved struct {
	By       Person
	Commit   string
	ReviewID int64
}

func (f CommitApproved) apply(c *change) error {
	if !c.Reviewable() || f.Commit != c.HeadSHA || f.By.Is(c.Requester) && !c.SharesRequest() {
		return ErrStale
	}
	others := slices.DeleteFunc(slices.Clone(c.Review.Approvals), func(a Approval) bool { return a.By.Is(f.By) })
	c.Review.Approvals = append(others, Approval{By: f.By, Commit: f.Commit, At: c.now, ReviewID: f.ReviewID})
	if len(c.Approvals()) > 0 {
		c.reviewed(c.now)
	}
	return nil
}

// ReviewsRead carries a pull request's reviews as GitHub lists them.
type ReviewsRead struct {
	// Approvals are the approvals that have not been dismissed. Times are those of the reviews that count, oldest
	// first.
	Approvals []Approval
	Times     []time.Time
	// Newest is the highest review ID in the list. An approval given in Handoff after the list was read is kept.
	Newest int64
}

func (f ReviewsRead) apply(c *change) error {
	approvals := slices.Clone(f.Approvals)
	before := c.ReviewedAt
	for _, known := range c.Review.Approvals {
		if known.ReviewID > f.Newest {
			approvals = append(slices.DeleteFunc(approvals, func(a Approval) bool { return a.By.Is(known.By) }), known)
		}
	}
	for _, at := range f.Times {
		c.reviewed(at)
	}
	if c.Phase.Over() || c.ReviewedAt.Equal(before) &&
		slices.EqualFunc(approvals, c.Review.Approvals, func(a, b Approval) bool { return a.ReviewID == b.ReviewID }) {
		return ErrStale
	}
	c.Review.Approvals = approvals
	// Two requesters' approvals count only together, so the later one's time is used.
	if counted := c.Approvals(); len(counted) > 0 {
		c.reviewed(counted[len(counted)-1].At)
	}
	return nil
}

// MarkedReady means that a person took the pull request out of draft.
type MarkedReady struct{ Commit string }

func (MarkedReady) apply(c *change) error {
	if c.Phase.Over() || !c.PullRequest.Exists() {
		return ErrStale
	}
	c.Review.Ready = true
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
	// Own means that a requester wrote them, in a repository that requires a second reviewer. They are then no review.
	Own bool
}

func (f CommentsSent) apply(c *change) error {
	if !f.Own {
		c.reviewed(c.now)
	}
	return MessageReceived{Message: f.Message, By: f.By}.apply(c)
}
