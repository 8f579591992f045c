package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/handoff/handoff/internal/fault"
)

// A Reviewer's errors may wrap these.
var (
	ErrSignedOut = errors.New("GitHub no longer takes the person's token")
	ErrHeadMoved = errors.New("the pull request has another head")
)

// Reviewer acts on one pull request on behalf of a person, and holds no credential but that person's. It is the only
// way in this package to mark a pull request ready, or to approve, merge or close it.
type Reviewer struct {
	repo repoClient
	pull PullRequest
}

// userTokenPrefix starts the tokens that people give an App by signing in. No token of a machine user or an
// installation has this prefix.
const userTokenPrefix = "ghu_"

// Reviewer returns a Reviewer for the person who owns token. Approving and merging apply to pull.HeadSHA only.
func (c *Client) Reviewer(token UserToken, repo string, pull PullRequest) (Reviewer, error) {
	if !strings.HasPrefix(token.Access, userTokenPrefix) || token.Access == c.machine.token {
		return Reviewer{}, ErrSignedOut
	}
	r, err := c.forRepo(repo)
	r.api = c.apiAs(credential{holder: personAccount, token: token.Access}.fixed)
	return Reviewer{r, pull}, err
}

// Refresh exchanges a person's token for a new one. The old token stops working.
func (c *Client) Refresh(ctx context.Context, token UserToken) (UserToken, error) {
	if c.app == nil || token.Refresh == "" {
		return UserToken{}, ErrSignedOut
	}
	return c.exchange(ctx, url.Values{
		"client_id": {c.app.ClientID}, "client_secret": {c.app.ClientSecret},
		"grant_type": {"refresh_token"}, "refresh_token": {token.Refresh},
	})
}

// classify is like Client.classify, but words refusals for the person who is acting.
func (r Reviewer) classify(err error, doing string) error {
	err = r.repo.classify(err, "%s %s#%d", doing, r.repo, r.pull.Number)
	refusal, isRefusal := errors.AsType[*apiError](err)
	switch {
	case refused(err, http.StatusUnauthorized):
		return ErrSignedOut
	case refused(err, http.StatusConflict):
		return ErrHeadMoved
	case isRefusal && refusal.says("saml"):
		return err
	case isRefusal && refused(err, http.StatusForbidden, http.StatusNotFound):
		return fault.Permanent("Both you and the GitHub App need write access to the repository.", "GitHub refused: %s",
			refusal.message)
	case isRefusal && refused(err, http.StatusMethodNotAllowed, http.StatusUnprocessableEntity):
		return fault.Permanent("", "GitHub refused: %s", refusal.message)
	}
	return err
}

const readyMutation = `mutation($id: ID!) {
	markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } } }`

// MarkReady takes the pull request out of draft. It uses GraphQL, because the REST API cannot do this.
func (r Reviewer) MarkReady(ctx context.Context) error {
	err := r.repo.graphQL(ctx, readyMutation, map[string]string{"id": r.pull.NodeID}, nil)
	return r.classify(err, "marking ready")
}

// Approve returns the ID of the approving review.
func (r Reviewer) Approve(ctx context.Context) (int64, error) {
	var review struct{ ID int64 }
	_, err := r.repo.send(ctx, http.MethodPost, pullPath(r.pull.Number)+"/reviews",
		map[string]string{"event": "APPROVE", "commit_id": r.pull.HeadSHA}, &review)
	return review.ID, r.classify(err, "approving")
}

// RequestChanges returns the ID of the review that requests them.
func (r Reviewer) RequestChanges(ctx context.Context, body string) (int64, error) {
	var review struct{ ID int64 }
	_, err := r.repo.send(ctx, http.MethodPost, pullPath(r.pull.Number)+"/reviews",
		map[string]string{"event": "REQUEST_CHANGES", "commit_id": r.pull.HeadSHA, "body": body}, &review)
	return review.ID, r.classify(err, "requesting changes to")
}

// Dismiss dismisses an approval or a request for changes. GitHub has no other way to withdraw one's own.
func (r Reviewer) Dismiss(ctx context.Context, reviewID int64, reason string) error {
	path := fmt.Sprintf("%s/reviews/%d/dismissals", pullPath(r.pull.Number), reviewID)
	_, err := r.repo.send(ctx, http.MethodPut, path, map[string]string{"message": reason}, nil)
	return r.classify(err, "dismissing a review of")
}

// Merge merges the pull request, unless its head has moved. GitHub lets an admin's merge bypass the base's rules, so
// the caller must consult MergeStatus first.
func (r Reviewer) Merge(ctx context.Context, method string) error {
	var merge struct {
		Merged  bool
		Message string
	}
	_, err := r.repo.send(ctx, http.MethodPut, pullPath(r.pull.Number)+"/merge",
		map[string]string{"sha": r.pull.HeadSHA, "merge_method": method}, &merge)
	err = r.classify(err, "merging")
	if err == nil && !merge.Merged {
		return fault.Permanent("", "GitHub has not merged it: %s", cmp.Or(merge.Message, "it gave no reason"))
	}
	return err
}

// Close closes the pull request without merging it. Its branch stays.
func (r Reviewer) Close(ctx context.Context) error {
	_, err := r.repo.send(ctx, http.MethodPatch, pullPath(r.pull.Number), map[string]string{"state": "closed"}, nil)
	return r.classify(err, "closing")
}
