package task

import (
	"slices"
	"time"
)

// Decisions has each reviewer's newest decision, which is an approval or a request for changes.
// Its methods never write to the slices that they find, so a copy can be changed safely.
type Decisions struct {
	Approvals      []Approval      `json:"approvals,omitempty"`
	ChangeRequests []ChangeRequest `json:"change_requests,omitempty"`
}

// Approve replaces the author's decision with the approval.
func (d *Decisions) Approve(approval Approval) {
	d.Forget(approval.By)
	d.Approvals = append(d.Approvals, approval)
}

// RequestChanges replaces the author's decision with the request.
func (d *Decisions) RequestChanges(request ChangeRequest) {
	d.Forget(request.By)
	d.ChangeRequests = append(d.ChangeRequests, request)
}

// Forget removes the person's decision.
func (d *Decisions) Forget(person Person) {
	d.Approvals = slices.DeleteFunc(slices.Clone(d.Approvals), func(a Approval) bool { return a.By.Is(person) })
	d.ChangeRequests = slices.DeleteFunc(slices.Clone(d.ChangeRequests),
		func(r ChangeRequest) bool { return r.By.Is(person) })
}

// reviewIDs returns the IDs of the decisions' reviews on GitHub, in order.
func (d *Decisions) reviewIDs() (ids []int64) {
	for _, approval := range d.Approvals {
		ids = append(ids, approval.ReviewID)
	}
	for _, request := range d.ChangeRequests {
		ids = append(ids, request.ReviewID)
	}
	slices.Sort(ids)
	return ids
}

// retract keeps a review on GitHub from counting again when the reviews are next read.
func (c *change) retract(reviewID int64) {
	if reviewID != 0 {
		c.Review.Retracted = append(slices.Clone(c.Review.Retracted), reviewID)
	}
}

// ReviewsRead carries a pull request's reviews as GitHub lists them.
type ReviewsRead struct {
	// Decisions are those that have not been dismissed on GitHub.
	Decisions
	// Times are those of the reviews that count, oldest first.
	Times []time.Time
	// Last has each writer's last review.
	Last []LastReview
	// Newest is the highest review ID in the list. A decision made in Handoff after the list was read is kept.
	Newest int64
}

func (f ReviewsRead) apply(c *change) error {
	decisions := f.joinedWith(c.Review)
	before := c.ReviewedAt
	for _, at := range f.Times {
		c.reviewed(at)
	}
	isNews := !c.ReviewedAt.Equal(before)
	for _, last := range f.Last {
		isNews = c.noteReview(last) || isNews
	}
	if c.Phase.Over() || !isNews && slices.Equal(decisions.reviewIDs(), c.Review.reviewIDs()) {
		return ErrStale
	}
	c.Review.Decisions = decisions
	// Two requesters' approvals count only together, so the later one's time is used.
	if counted := c.Approvals(); len(counted) > 0 {
		c.reviewed(counted[len(counted)-1].At)
	}
	return nil
}

// joinedWith returns the listed decisions, corrected by what has happened in Handoff.
func (f ReviewsRead) joinedWith(known Review) (joined Decisions) {
	for _, approval := range f.Approvals {
		if !slices.Contains(known.Retracted, approval.ReviewID) {
			joined.Approve(approval)
		}
	}
	for _, request := range f.ChangeRequests {
		if !slices.Contains(known.Retracted, request.ReviewID) {
			joined.RequestChanges(request)
		}
	}
	for _, approval := range known.Approvals {
		if approval.ReviewID > f.Newest {
			joined.Approve(approval)
		}
	}
	for _, request := range known.ChangeRequests {
		if request.ReviewID > f.Newest {
			joined.RequestChanges(request)
		}
	}
	return joined
}
