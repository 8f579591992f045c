package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// PullRequestDraft is what a pull request should say. Head and Base are branches of one repository.
type PullRequestDraft struct {
	Head, Base, Title, Body string
	// Number is set once the pull request is known. A search by branch misses it after the owner is renamed.
	Number int
	// Commit is the commit that Body describes.
	Commit string
	// Replaces lists the titles that Title may replace. Any other title is a person's, and stays.
	Replaces []string
}

// PullRequest is the state of a pull request.
type PullRequest struct {
	ID                  int64
	Number              int
	URL, HeadSHA        string
	Draft, Open, Merged bool

	// NodeID is the pull request's ID in GraphQL.
	NodeID string

	Title, Body, HeadRef, BaseRef, BaseSHA string
	Author                                 User
	FromFork                               bool

	// Listings leave out the fields below.
	Mergeability Mergeability
	// MergeState is GitHub's verdict under the base's rules, such as clean, behind, blocked or unknown.
	MergeState string
	MergedBy   User
}

// pullResponse replaces go-github's type, which fails to decode if a repository has a custom property that is a list.
type pullResponse struct {
	ID                 int64
	Number             int
	State, Title, Body string
	User               *gh.User
	Mergeable          *bool
	Draft              bool
	NodeID             string     `json:"node_id"`
	HTMLURL            string     `json:"html_url"`
	MergedAt           *time.Time `json:"merged_at"`
	MergedBy           *gh.User   `json:"merged_by"`
	MergeState         string     `json:"mergeable_state"`
	Head, Base         struct {
		Ref, SHA string
		Repo     struct{ ID int64 }
	}
}

func (p pullResponse) pullRequest() PullRequest {
	return PullRequest{
		ID:           p.ID,
		NodeID:       p.NodeID,
		Number:       p.Number,
		URL:          p.HTMLURL,
		HeadSHA:      p.Head.SHA,
		Draft:        p.Draft,
		Open:         p.State == "open",
		Merged:       p.MergedAt != nil,
		Title:        p.Title,
		Body:         p.Body,
		HeadRef:      p.Head.Ref,
		BaseRef:      p.Base.Ref,
		BaseSHA:      p.Base.SHA,
		Author:       userFrom(p.User),
		FromFork:     p.fromFork(),
		Mergeability: p.mergeability(),
		MergeState:   p.MergeState,
		MergedBy:     userFrom(p.MergedBy),
	}
}

func (p pullResponse) mergeability() Mergeability {
	switch {
	case p.State != "open" || p.Mergeable == nil:
		return MergeabilityUnknown
	case *p.Mergeable:
		return MergesCleanly
	}
	return Conflicts
}

// fromFork is also true for a deleted fork, whose repository is null.
func (p pullResponse) fromFork() bool { return p.Head.Repo.ID != p.Base.Repo.ID }

func pullPath(number int) string { return fmt.Sprintf("/pulls/%d", number) }

// PullRequest reads a pull request.
func (c *Client) PullRequest(ctx context.Context, repo string, number int) (PullRequest, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return PullRequest{}, err
	}
	pull, err := r.getPull(ctx, number)
	return pull.pullRequest(), r.classify(err, "reading the pull request %s#%d", r, number)
}

// ReopenPullRequest reopens a pull request that was closed without a merge.
func (c *Client) ReopenPullRequest(ctx context.Context, repo string, number int) error {
	r, err := c.forRepo(repo)
	if err != nil {
		return err
	}
	_, err = r.send(ctx, http.MethodPatch, pullPath(number), map[string]string{"state": "open"}, nil)
	return r.classify(err, "reopening the pull request %s#%d", r, number)
}

func (r repoClient) getPull(ctx context.Context, number int) (*pullResponse, error) {
	var pull pullResponse
	_, err := r.send(ctx, http.MethodGet, pullPath(number), nil, &pull)
	return &pull, err
}

// OpenPullRequestOf returns the open pull request from a branch of repo itself, and false if there is none.
func (c *Client) OpenPullRequestOf(ctx context.Context, repo, head string) (PullRequest, bool, error) {
	pull, _, err := c.NewestPullRequestOf(ctx, repo, head)
	if !pull.Open {
		return PullRequest{}, false, err
	}
	return pull, true, nil
}

// NewestPullRequestOf is like OpenPullRequestOf, but also finds one that is closed or merged.
func (c *Client) NewestPullRequestOf(ctx context.Context, repo, head string) (PullRequest, bool, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return PullRequest{}, false, err
	}
	pull, err := r.findPull(ctx, head)
	if pull == nil {
		return PullRequest{}, false, err
	}
	return pull.pullRequest(), true, nil
}

// MergedInto returns the base into which a branch's newest pull request was merged, or "" if it was not merged.
func (c *Client) MergedInto(ctx context.Context, repo, head string) (string, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return "", err
	}
	pull, err := r.findPull(ctx, head)
	if pull == nil || pull.MergedAt == nil {
		return "", err
	}
	return pull.Base.Ref, err
}

// IsBaseMissing reports whether GitHub refused to open a pull request because its base does not exist.
func IsBaseMissing(err error) bool { return invalid(err, "base is invalid") }

// EnsurePullRequest returns the pull request of draft.Head, and opens it as a draft if there never was one. If the pull
// request is open, it rewrites Handoff's section of the description, and a title that is Handoff's. If it is closed or
// merged, it rewrites only the section, and only if the pull request ended at draft.Commit.
func (c *Client) EnsurePullRequest(ctx context.Context, repo string, draft PullRequestDraft) (PullRequest, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return PullRequest{}, err
	}
	pull, err := r.findOrOpenPull(ctx, draft)
	if err != nil {
		return PullRequest{}, err
	}
	edits := map[string]string{}
	open := pull.State == "open"
	if body := withSection(pull.Body, draft.Body); body != pull.Body && (open || pull.Head.SHA == draft.Commit) {
		edits["body"] = body
	}
	if title := fitTitle(draft.Title); open && title != pull.Title && slices.Contains(draft.Replaces, pull.Title) {
		edits["title"] = title
	}
	if len(edits) == 0 {
		return pull.pullRequest(), nil
	}
	_, err = r.send(ctx, http.MethodPatch, pullPath(pull.Number), edits, pull)
	if err != nil {
		return PullRequest{}, r.classify(err, "updating the pull request %s#%d", r, pull.Number)
	}
	return pull.pullRequest(), nil
}

func (r repoClient) findOrOpenPull(ctx context.Context, draft PullRequestDraft) (*pullResponse, error) {
	if draft.Number != 0 {
		pull, err := r.getPull(ctx, draft.Number)
		return pull, r.classify(err, "reading the pull request %s#%d", r, draft.Number)
	}
	pull, err := r.findPull(ctx, draft.Head)
	if err != nil || pull != nil {
		return pull, err
	}
	return r.openPull(ctx, draft)
}

// findPull returns the branch's open pull request, or else its newest, or else nil.
func (r repoClient) findPull(ctx context.Context, head string) (*pullResponse, error) {
	filter := url.Values{"head": {r.owner + ":" + head}, "state": {"all"}, "sort": {"created"}, "direction": {"desc"}}
	pulls, err := listAs[*pullResponse](ctx, r, "/pulls", filter)
	var found *pullResponse
	for _, pull := range pulls {
		// The filter also matches a fork in the same organization.
		ours := pull.Head.Ref == head && !pull.fromFork()
		if ours && (found == nil || pull.State == "open") {
			found = pull
		}
	}
	return found, r.classify(err, "looking for the pull request of %s in %s", head, r)
}

// openPull opens a pull request, as a draft if the repository supports drafts. If another worker opened it first,
// openPull returns that one.
func (r repoClient) openPull(ctx context.Context, draft PullRequestDraft) (*pullResponse, error) {
	pull, err := r.postPull(ctx, draft, true)
	if invalid(err, "draft pull requests are not supported") {
		pull, err = r.postPull(ctx, draft, false)
	}
	if !invalid(err, "a pull request already exists") {
		return pull, err
	}
	pull, err = r.findPull(ctx, draft.Head)
	if err == nil && pull == nil {
		err = fmt.Errorf("%s has a pull request in %s that GitHub does not list yet", draft.Head, r)
	}
	return pull, err
}

func (r repoClient) postPull(ctx context.Context, draft PullRequestDraft, asDraft bool) (*pullResponse, error) {
	var pull pullResponse
	_, err := r.send(ctx, http.MethodPost, "/pulls", &gh.NewPullRequest{
		Head:  &draft.Head,
		Base:  &draft.Base,
		Title: new(fitTitle(draft.Title)),
		Body:  new(withSection("", draft.Body)),
		Draft: &asDraft,
	}, &pull)
	return &pull, r.classify(err, "opening a pull request from %s to %s in %s", draft.Head, draft.Base, r)
}
