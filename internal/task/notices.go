package task

import "time"

// The events that outgoing webhooks can report.
const (
	NoticeNeedsHuman = "needs_human"
	NoticeApproval   = "approval"
	NoticeReview     = "review"
)

// NoticeEvents lists them.
var NoticeEvents = []string{NoticeNeedsHuman, NoticeApproval, NoticeReview}

// Notice says that a task now needs a person. Its JSON tags are a storage format.
type Notice struct {
	Event       string    `json:"event"`
	At          time.Time `json:"at"`
	TaskID      string    `json:"task_id"`
	Repo        string    `json:"repo"`
	Title       string    `json:"title"`
	Requester   string    `json:"requester"`
	Reason      string    `json:"reason,omitempty"`
	PullRequest Link      `json:"pull_request,omitzero"`
}

// NoticeSince returns the notice for the change from before to t, if that change calls for one.
func (t Task) NoticeSince(before Task) (Notice, bool) {
	notice := Notice{
		At:          t.UpdatedAt,
		TaskID:      t.ID,
		Repo:        t.Repo,
		Title:       t.Title,
		Requester:   t.Requester.Name,
		Reason:      t.Reason,
		PullRequest: t.PullRequest,
	}
	moved := t.Phase != before.Phase
	switch {
	case t.TestsSetup(), t.InEval():
	case moved && t.Phase == NeedsHuman:
		notice.Event = NoticeNeedsHuman
		notice.Reason = t.Escalation.WhatFailed
	case moved && t.Phase == WaitingForUser:
		notice.Event = NoticeApproval
	case t.AwaitsApproval() && !before.AwaitsApproval():
		notice.Event = NoticeApproval
		notice.Reason = "The push of " + Short(t.Hold.Commit) + " needs approval."
	case moved && t.Phase == InReview:
		notice.Event = NoticeReview
	}
	return notice, notice.Event != ""
}
