package task

import (
	"cmp"
	"fmt"
	"strings"
)

func (f CommitApproved) action(Task) Action {
	return Action{Name: "review.approved", Detail: f.Commit, Told: "approved " + Short(f.Commit)}
}

func (ReviewsRead) action(t Task) Action {
	var approvals []string
	for _, a := range t.Review.Approvals {
		approvals = append(approvals, a.By.Name+" at "+a.Commit)
	}
	detail := "Approvals: " + cmp.Or(strings.Join(approvals, ", "), "none")
	for _, request := range t.Review.ChangeRequests {
		detail += ". Changes requested by " + request.By.Name
	}
	return Action{Name: "review.read_from_github", Detail: detail}
}

func (f ApprovalWithdrawn) action(Task) Action {
	return Action{
		Name:   "review.approval_withdrawn",
		Detail: "Given by " + f.Of.Name,
		Told:   "withdrew the approval by " + f.Of.Name,
	}
}

func (f ChangesRequested) action(Task) Action {
	return Action{
		Name:   "review.changes_requested",
		Detail: f.Request.Commit + ". " + f.Request.Excerpt,
		Told:   "requested changes",
	}
}

func (f ChangeRequestDismissed) action(Task) Action {
	return Action{
		Name:   "review.request_dismissed",
		Detail: "Made by " + f.Request.By.Name + ". " + f.Reason,
		Told:   "dismissed the request for changes by " + f.Request.By.Name + ": " + f.Reason,
	}
}

func (f MarkedReady) action(t Task) Action {
	return Action{
		Name:   "pull_request.marked_ready",
		Detail: t.PullRequest.URL + " at " + f.Commit,
		Told:   "marked the pull request ready",
	}
}

func (f WorkMerged) action(t Task) Action {
	return Action{
		Name:   "review.merged",
		Detail: fmt.Sprintf("%s into %s %s%s", f.Commit, t.BaseRef, t.PullRequest.URL, f.Landing.Commit),
		Told:   "merged " + Short(f.Commit) + " into " + t.BaseRef,
	}
}

func (f PullRequestClosed) action(t Task) Action {
	return Action{Name: "review.closed", Detail: t.PullRequest.URL + " at " + f.Commit, Told: "closed the pull request"}
}

func (f CommentsSent) action(Task) Action {
	return Action{Name: "review.commented", Detail: Count(f.Count, "line comment") + ". " + excerpt(f.Message.Text)}
}
