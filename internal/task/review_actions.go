package task

import (
	"fmt"
	"strings"
)

func (f CommitApproved) action(Task) Action {
	return Action{Name: "review.approved", Detail: f.Commit, Told: "approved " + Short(f.Commit)}
}

func (ReviewsRead) action(t Task) Action {
	approvals := []string{"none"}
	for i, a := range t.Review.Approvals {
		approvals = append(approvals[:i], a.By.Name+" at "+a.Commit)
	}
	return Action{Name: "review.read_from_github", Detail: "Approvals: " + strings.Join(approvals, ", ")}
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
