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

// createReview takes a commit that is no longer the head, as GitHub does.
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
	c.repo.addReview(c.user, c.issue, Review{State: state, Body: text(c.input.Body), Commit: c.input.CommitID}, 0)
	reviews := c.issue.pull.reviews
	return ok(c.repo.reviewJSON(c.issue, reviews[len(reviews)-1]))
}

// DismissReviews dismisses a person's approvals of a pull request.
func (r *Repo) DismissReviews(by User, number int, login string) error {
	return r.changePull(number, func(i *issue) error {
		for at, v := range i.pull.reviews {
			if v.author == login && v.state == "APPROVED" {
				i.pull.reviews[at].state = "DISMISSED"
				i.updated = r.server.now()
				dismissed := fill(r.reviewJSON(i, v), "dismissed", "state")
				r.emit(by, "pull_request_review",
					object{"action": "dismissed", "review": dismissed, "pull_request": r.pullJSON(i)})
			}
		}
		return nil
	})
}

// markReady answers GraphQL's markPullRequestReadyForReview.
func markReady(c *call) reply {
	for _, r := range c.server.repos {
		at := slices.IndexFunc(r.issues, func(i *issue) bool {
			return i.pull != nil && identified(i.pull.id, object{})["node_id"] == c.input.Variables.ID
		})
		if at < 0 || c.accessTo(r) == None {
			continue
		}
		if c.accessTo(r) < Write || !c.allows("contents", "write") {
			return graphQLFailure("FORBIDDEN",
				c.user.Login+" does not have the correct permissions to execute `MarkPullRequestReadyForReview`")
		}
		r.markReady(c.user, r.issues[at])
		return ok(
			object{"data": object{"markPullRequestReadyForReview": object{"pullRequest": object{"isDraft": false}}}},
		)
	}
	return graphQLFailure("NOT_FOUND",
		fmt.Sprintf("Could not resolve to a node with the global id of '%s'", c.input.Variables.ID))
}

func (r *Repo) markReady(by User, i *issue) {
	if i.pull.draft {
		i.pull.draft = false
		r.announce(by, i, "ready_for_review", object{})
	}
}

func graphQLFailure(kind, message string) reply {
	return ok(object{"errors": []object{{"type": kind, "message": message}}})
}

// checkMerge has GitHub's refusals that do not depend on the files.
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

// mergeCommands bring a pull request's head into a checkout of its base.
func (r *Repo) mergeCommands(i *issue, method string) [][]string {
	p := i.pull
	switch method {
	case "squash":
		return [][]string{
			{"merge", "--squash", p.headSHA},
			{"commit", "-m", i.title + " (#" + strconv.Itoa(i.number) + ")"},
		}
	case "rebase":
		return [][]string{{"rebase", "--force-rebase", r.tips[p.base], p.headSHA}}
	}
	return [][]string{
		{
			"merge",
			"--no-ff",
			"-m",
			fmt.Sprintf("Merge pull request #%d from %s/%s", i.number, r.owner.Login, p.head),
			p.headSHA,
		},
	}
}
