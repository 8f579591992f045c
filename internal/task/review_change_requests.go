package task

import (
	"slices"
	"time"
)

// ChangeRequest is a reviewer's objection. It blocks a merge, whatever is committed later, until its author approves or
// an admin dismisses it.
type ChangeRequest struct {
	By     Person    `json:"by"`
	Commit string    `json:"commit"`
	At     time.Time `json:"at"`
	// Excerpt is the start of what the reviewer wrote.
	Excerpt string `json:"excerpt,omitempty"`
	// ReviewID is the ID of the review on GitHub.
	ReviewID int64 `json:"review_id,omitempty"`
}

// Saying returns the request with an excerpt of the text.
func (r ChangeRequest) Saying(text string) ChangeRequest {
	r.Excerpt = excerpt(text)
	return r
}

// CanRequestChanges reports whether the task is open, and has pushed work to object to.
func (t Task) CanRequestChanges() bool {
	return !t.Phase.Over() && t.PushedSHA != "" && t.OnGitHub == t.PullRequest.Exists()
}

// HasChangeRequestBy reports whether the person's request for changes stands.
func (t Task) HasChangeRequestBy(person Person) bool {
	return slices.ContainsFunc(t.Review.ChangeRequests, func(r ChangeRequest) bool { return r.By.Is(person) })
}

// ChangesRequested is a person's comments, together with their objection to a merge.
type ChangesRequested struct {
	Comments CommentsSent
	Request  ChangeRequest
}

func (f ChangesRequested) apply(c *change) error {
	if !c.CanRequestChanges() {
		return ErrStale
	}
	f.Request.At = c.now
	c.Review.RequestChanges(f.Request)
	return f.Comments.apply(c)
}

// ChangeRequestDismissed means that an admin has overruled a person's request for changes.
type ChangeRequestDismissed struct {
	Request ChangeRequest
	Reason  string
}

func (f ChangeRequestDismissed) apply(c *change) error {
	// The author may have made a newer request, which the admin has not seen.
	stands := slices.ContainsFunc(c.Review.ChangeRequests,
		func(r ChangeRequest) bool { return r.By.Is(f.Request.By) && r.At.Equal(f.Request.At) })
	if !stands || c.Phase.Over() {
		return ErrStale
	}
	c.Review.Forget(f.Request.By)
	c.retract(f.Request.ReviewID)
	c.forgetRefusedMerge()
	return nil
}
