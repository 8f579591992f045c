package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
)

// GivenReview is a copy of a submitted review's state.
type GivenReview struct{ Author, State, Commit string }

var reviewStates = map[string]string{
	"APPROVE":         "APPROVED",
	"REQUEST_CHANGES": "CHANGES_REQUESTED",
	"COMMENT":         "COMMENTED",
	"":                pendingReview,
}

// createReview accepts a review of a commit that is no longer the head, as GitHub does.
func createReview(c *call) reply {
	state, known := reviewStates[c.input.Event]
	switch {
	case !known:
		return refuse(http.StatusUnprocessableEntity, "Unprocessable Entity")
	case state == "APPROVED" && c.issue.author == c.user.Login:
		failure := refuse(http.StatusUnprocessableEntity, "Unprocessable Entity")
		failure.body.(object)["errors"] = []string{"Review Can not approve your own pull request"}
		return failure
	}
	c.issue.addReview(c.user, Review{State: state, Body: text(c.input.Body), Commit: c.input.CommitID}, 0)
	reviews := c.issue.pull.reviews
	return ok(c.issue.reviewJSON(reviews[len(reviews)-1]))
}

// DismissReviews dismisses a person's approvals of a pull request.
func (r *Repo) DismissReviews(by User, number int, login string) error {
	return r.changePull(number, func(i *issue) error {
		for at, v := range i.pull.reviews {
			if v.author == login && v.state == "APPROVED" {
				i.dismissReview(by, at)
			}
		}
		return nil
	})
}

func (i *issue) dismissReview(by User, at int) {
	i.pull.reviews[at].state = "DISMISSED"
	i.updated = i.repo.server.now()
	dismissed := fill(i.reviewJSON(i.pull.reviews[at]), "dismissed", "state")
	i.repo.emit(by, "pull_request_review",
		object{"action": "dismissed", "review": dismissed, "pull_request": i.pullJSON()})
}

func dismissReview(c *call) reply {
	reviews := c.issue.pull.reviews
	at := slices.IndexFunc(reviews, func(v review) bool { return c.pathHasID("review_id", v.id) })
	if at < 0 {
		return notFound
	}
	if state := reviews[at].state; state != "APPROVED" && state != "CHANGES_REQUESTED" {
		return refuse(http.StatusUnprocessableEntity, "Unprocessable Entity")
	}
	c.issue.dismissReview(c.user, at)
	return ok(c.issue.reviewJSON(reviews[at]))
}

// markReady answers GraphQL's markPullRequestReadyForReview.
func markReady(c *call) reply {
	i := c.pullByNodeID()
	if i == nil {
		return graphQLFailure("NOT_FOUND",
			fmt.Sprintf("Could not resolve to a node with the global id of '%s'", c.input.Variables.ID))
	}
	if c.accessTo(i.repo) < Write || !c.allows("contents", "write") {
		return graphQLFailure("FORBIDDEN",
			c.user.Login+" does not have the correct permissions to execute `MarkPullRequestReadyForReview`")
	}
	i.markReady(c.user)
	marked := object{"pullRequest": object{"isDraft": false}}
	return ok(object{"data": object{"markPullRequestReadyForReview": marked}})
}

func (i *issue) markReady(by User) {
	if i.pull.draft {
		i.pull.draft = false
		i.announce(by, "ready_for_review", object{})
	}
}

func graphQLFailure(kind, message string) reply {
	return ok(object{"errors": []object{{"type": kind, "message": message}}})
}

// checkMerge makes those of GitHub's checks before a merge that do not depend on the files.
func (c *call) checkMerge() (failure reply, failed bool) {
	p := c.issue.pull
	switch {
	case !c.issue.open():
		return refuse(http.StatusMethodNotAllowed, "Pull Request is not mergeable"), true
	case p.draft:
		return refuse(http.StatusMethodNotAllowed, "Pull Request is still a draft"), true
	case cmp.Or(c.input.SHA, p.headSHA) != p.headSHA:
		return refuse(http.StatusConflict, "Head branch was modified. Review and try the merge again."), true
	case c.repo.config.NoMergeCommits && cmp.Or(c.input.MergeMethod, "merge") == "merge":
		return refuse(http.StatusMethodNotAllowed, "Merge commits are not allowed on this repository."), true
	}
	return reply{}, false
}

// mergeCommands returns the git commands that merge a pull request's head into a checkout of its base.
func (i *issue) mergeCommands(method string) [][]string {
	p := i.pull
	switch method {
	case "squash":
		return [][]string{
			{"merge", "--squash", p.headSHA},
			{"commit", "-m", i.title + " (#" + strconv.Itoa(i.number) + ")"},
		}
	case "rebase":
		return [][]string{{"rebase", "--force-rebase", i.repo.tips[p.base], p.headSHA}}
	}
	message := fmt.Sprintf("Merge pull request #%d from %s/%s", i.number, i.repo.owner.Login, p.head)
	return [][]string{{"merge", "--no-ff", "-m", message, p.headSHA}}
}
