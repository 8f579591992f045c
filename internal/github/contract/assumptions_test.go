package contract

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github"
)

var assumptions = map[string]func(scratch){
	"an issue is listed, and a comment keeps its hidden marker": issuesAndComments,
	"a branch has one open pull request, found by its head":     onePullRequest,
	"mergeable is null until it is known":                       mergeability,
	"the newest status of a context counts":                     statuses,
	"a branch's rules can be read before it exists":             rulesOfANewBranch,
	"a rename keeps the ID, and the old name redirects":         rename,
	"a commit that no ref reaches can be fetched":               unreferencedCommit,

	"a matrix's failure cancels the rest, and a rerun repeats both": failingMatrix,
	"a job that needs another has no check run at first":            jobWithNeeds,
	"a workflow that cannot start has a failed run and no job":      brokenWorkflow,

	"a ruleset limits the merge methods":                    mergeMethods,
	"a missing review blocks a merge":                       requiredReview,
	"an admin who may bypass a rule does so unasked":        adminsBypass,
	"a stacked pull request moves to the merged one's base": retargeting,
}

func issuesAndComments(s scratch) {
	number := s.open("/issues", object{})
	s.eventually("the issue to be listed", func() bool {
		issues, err := s.client.UpdatedIssues(s.Context(), s.name, time.Now().Add(-time.Hour))
		require.NoError(s, err)
		return slices.ContainsFunc(issues, func(issue github.Issue) bool { return issue.Number == number })
	})
	for _, body := range []string{"First.", "Second."} {
		require.NoError(s, s.client.EnsureComment(s.Context(), s.name, number, "key", body))
	}
	var comments []object
	s.must(http.MethodGet, fmt.Sprintf("/issues/%d/comments", number), nil, &comments)
	assert.Len(s, comments, 1)
}

func onePullRequest(s scratch) {
	head, _ := s.branch("one")
	fields := object{"head": head, "base": s.base}
	number := s.open("/pulls", fields)
	assert.Equal(s, http.StatusUnprocessableEntity, s.call(http.MethodPost, "/pulls", fields, nil))
	pull, found, err := s.client.OpenPullRequestOf(s.Context(), s.name, head)
	require.NoError(s, err)
	assert.True(s, found)
	assert.Equal(s, number, pull.Number)
}

func mergeability(s scratch) {
	base, _ := s.branch("one")
	for text, mergeable := range map[string]bool{"one": true, "another": false} {
		head, _ := s.branch(text)
		number := s.open("/pulls", object{"head": head, "base": base})
		var pull struct{ Mergeable *bool }
		s.eventually("GitHub to try the merge", func() bool {
			s.must(http.MethodGet, fmt.Sprint("/pulls/", number), nil, &pull)
			return pull.Mergeable != nil
		})
		assert.Equal(s, mergeable, *pull.Mergeable)
	}
}

func statuses(s scratch) {
	_, sha := s.branch("one")
	for _, state := range []string{"failure", "success"} {
		s.must(http.MethodPost, "/statuses/"+sha, object{"context": "contract", "state": state}, nil)
	}
	s.eventually("the status to pass", func() bool {
		report, err := s.client.Checks(s.Context(), s.name, s.base, sha)
		require.NoError(s, err)
		at := slices.IndexFunc(report.Checks, func(check github.Check) bool { return check.Name == "contract" })
		return at >= 0 && report.Checks[at].State == github.CheckPassed
	})
}

func rulesOfANewBranch(s scratch) {
	var rules []object
	s.must(http.MethodGet, "/rules/branches/handoff-contract%2Fnew", nil, &rules)
	assert.NotNil(s, rules)
}

func rename(s scratch) {
	s.needAdmin("rename the repository")
	before, err := s.client.Repository(s.Context(), s.name)
	require.NoError(s, err)
	renamed := s
	renamed.name = s.name + "-" + rand.Text()[:6]
	s.must(http.MethodPatch, "", object{"name": path.Base(renamed.name)}, nil)
	s.Cleanup(func() { renamed.must(http.MethodPatch, "", object{"name": path.Base(s.name)}, nil) })

	s.eventually("the old name to redirect", func() bool {
		after, err := s.client.Repository(s.Context(), s.name)
		return err == nil && after.ID == before.ID && after.FullName != before.FullName
	})
	s.open("/issues", object{}) // A write is redirected with its body.
	s.branch("git answers to the old name")
}

// Handoff fetches the commits that it has GitHub sign before any branch has them.
func unreferencedCommit(s scratch) {
	dir := s.clone(s.base)
	var commit struct{ SHA string }
	s.must(http.MethodPost, "/git/commits", object{
		"message": "Handoff's contract suite " + rand.Text(),
		"tree":    s.git(dir, "rev-parse", "HEAD^{tree}"),
		"parents": []string{s.git(dir, "rev-parse", "HEAD")},
	}, &commit)
	s.git(dir, "fetch", "origin", commit.SHA)
	assert.Equal(s, commit.SHA, s.git(dir, "rev-parse", "FETCH_HEAD"))
}
