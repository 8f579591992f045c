package task

import (
	"slices"
	"time"
)

// LastReview is the commit that a person saw when they last approved the work or commented on it.
type LastReview struct {
	By     Person    `json:"by"`
	Commit string    `json:"commit"`
	At     time.Time `json:"at"`
}

// LastReviewedBy returns the commit of the person's last review, or "" if they have made none.
func (t Task) LastReviewedBy(person Person) string {
	for _, last := range t.Review.Last {
		if last.By.Is(person) {
			return last.Commit
		}
	}
	// A task from before Last was stored still has its standing decisions.
	for _, request := range t.Review.ChangeRequests {
		if request.By.Is(person) {
			return request.Commit
		}
	}
	approval, _ := t.ApprovalBy(person)
	return approval.Commit
}

// noteReview records a review, unless the person has made a later one. It reports whether that moved their commit.
func (c *change) noteReview(review LastReview) bool {
	isTheirs := func(last LastReview) bool { return last.By.Is(review.By) }
	i := slices.IndexFunc(c.Review.Last, isTheirs)
	if review.Commit == "" || i >= 0 && review.At.Before(c.Review.Last[i].At) {
		return false
	}
	moved := i < 0 || c.Review.Last[i].Commit != review.Commit
	c.Review.Last = append(slices.DeleteFunc(slices.Clone(c.Review.Last), isTheirs), review)
	return moved
}
