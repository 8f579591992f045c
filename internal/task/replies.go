package task

import (
	"slices"
	"time"
)

// maxEarlierRequests limits how many replies the end of one run posts.
const maxEarlierRequests = 20

// GitHubRequest is a comment or a review on GitHub in which a person asked for something.
type GitHubRequest struct {
	// Number is the or the pull request's, and Key names the comment or the review.
	Number int    `json:"number"`
	Key    string `json:"key"`
	// Before is the task's head when the person asked.
	Before string `json:"before,omitempty"`
}

// GitHubRequests returns the requests on GitHub that the task's reply answers, oldest first.
func (t Task) GitHubRequests() []GitHubRequest {
	return slices.DeleteFunc(append(slices.Clone(t.EarlierGitHubRequests), t.GitHubRequest),
		func(request GitHubRequest) bool { return request.Number == 0 })
}

// askedOnGitHub records a new request. Earlier ones are kept if they still await their final reply.
func (c *change) askedOnGitHub(request GitHubRequest) {
	var waiting []GitHubRequest
	if !c.Phase.Idle() || c.ReplyOwed {
		waiting = c.GitHubRequests()
	}
	request.Before = c.HeadSHA
	c.GitHubRequest = request
	c.EarlierGitHubRequests = waiting[max(0, len(waiting)-maxEarlierRequests):]
}

func (c *change) reply() {
	if len(c.GitHubRequests()) > 0 {
		c.ReplyOwed = true
		c.do(Reply)
	}
}

// changedSinceAsked reports whether the head has moved since any of the open requests.
func (t Task) changedSinceAsked() bool {
	return t.HeadSHA != t.GitHubRequest.Before ||
		slices.ContainsFunc(t.EarlierGitHubRequests, func(r GitHubRequest) bool { return t.HeadSHA != r.Before })
}

// Replied means that every request has a reply that reports the phase which began at PhaseSince.
type Replied struct{ PhaseSince time.Time }

func (f Replied) apply(c *change) error {
	if !c.ReplyOwed || !f.PhaseSince.Equal(c.PhaseSince) {
		return ErrStale
	}
	c.ReplyOwed = false
	return nil
}
