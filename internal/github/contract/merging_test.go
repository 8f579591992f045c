package contract

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github"
)

// adminsMayBypass is a bypass actor. GitHub's ID for the role of a repository's admins is 5.
var adminsMayBypass = object{"actor_type": "RepositoryRole", "actor_id": 5, "bypass_mode": "always"}

// pullUnderRules opens a pull request into a new branch, whose ruleset demands the approvals and allows only squashing.
func (s scratch) pullUnderRules(approvals int, bypassActors ...object) github.PullRequest {
	s.needAdmin("create a ruleset")
	base, _ := s.branch("base")
	head, _ := s.branchFrom(base, "contract.txt", "head")
	var ruleset struct{ ID int64 }
	s.must(http.MethodPost, "/rulesets", object{
		"name":          base,
		"target":        "branch",
		"enforcement":   "active",
		"bypass_actors": append([]object{}, bypassActors...),
		"conditions":    object{"ref_name": object{"include": []string{"refs/heads/" + base}, "exclude": []string{}}},
		"rules": []object{{"type": "pull_request", "parameters": object{
			"allowed_merge_methods":             []string{"squash"},
			"required_approving_review_count":   approvals,
			"dismiss_stale_reviews_on_push":     false,
			"require_code_owner_review":         false,
			"require_last_push_approval":        false,
			"required_review_thread_resolution": false,
		}}},
	}, &ruleset)
	s.Cleanup(func() { s.must(http.MethodDelete, fmt.Sprint("/rulesets/", ruleset.ID), nil, nil) })
	s.eventually("the ruleset to apply", func() bool {
		rules, err := s.client.BranchRules(s.Context(), s.name, base)
		require.NoError(s, err)
		return slices.Equal(rules.MergeMethods, []string{"squash"})
	})
	return s.mergeablePull(head, base)
}

// mergeablePull opens a pull request, and waits until GitHub has judged it.
func (s scratch) mergeablePull(head, base string) (pull github.PullRequest) {
	number := s.open("/pulls", object{"head": head, "base": base})
	s.eventually("GitHub to try the merge", func() bool {
		pull = s.pull(number)
		return pull.Mergeability == github.MergesCleanly && pull.MergeState != "unknown"
	})
	return pull
}

func (s scratch) pull(number int) github.PullRequest {
	pull, err := s.client.PullRequest(s.Context(), s.name, number)
	require.NoError(s, err)
	return pull
}

// merge returns the status of GitHub's answer.
func (s scratch) merge(pull github.PullRequest, method string) int {
	path := fmt.Sprintf("/pulls/%d/merge", pull.Number)
	return s.call(http.MethodPut, path, object{"sha": pull.HeadSHA, "merge_method": method}, nil)
}

func (s scratch) blockers(pull github.PullRequest) []string {
	status, err := s.client.MergeStatus(s.Context(), s.name, pull, false)
	require.NoError(s, err)
	return status.Blockers
}

func mergeMethods(s scratch) {
	pull := s.pullUnderRules(0)
	assert.Empty(s, s.blockers(pull))
	assert.Equal(s, http.StatusMethodNotAllowed, s.merge(pull, "merge"))
	assert.Equal(s, http.StatusOK, s.merge(pull, "squash"))
}

func requiredReview(s scratch) {
	pull := s.pullUnderRules(1)
	assert.Equal(s, "blocked", pull.MergeState)
	assert.Equal(s, []string{"GitHub requires an approving review."}, s.blockers(pull))
	assert.Equal(s, http.StatusMethodNotAllowed, s.merge(pull, "squash"))
}

func adminsBypass(s scratch) {
	pull := s.pullUnderRules(1, adminsMayBypass)
	s.Logf("to an admin who may bypass the rule, mergeable_state is %q", pull.MergeState) // Handoff allows for either.
	assert.NotEmpty(s, s.blockers(pull))
	assert.Equal(s, http.StatusOK, s.merge(pull, "squash"))
}

func retargeting(s scratch) {
	s.needAdmin("have merged branches deleted")
	const setting = "delete_branch_on_merge"
	var before object
	s.must(http.MethodGet, "", nil, &before)
	s.must(http.MethodPatch, "", object{setting: true}, nil)
	s.Cleanup(func() { s.must(http.MethodPatch, "", object{setting: before[setting]}, nil) })

	base, _ := s.branch("base")
	lower, _ := s.branchFrom(base, "lower.txt", "lower")
	upper, _ := s.branchFrom(lower, "upper.txt", "upper")
	stacked := s.mergeablePull(upper, lower)
	require.Equal(s, http.StatusOK, s.merge(s.mergeablePull(lower, base), "squash"))
	s.eventually("the base to change", func() bool { return s.pull(stacked.Number).BaseRef == base })
	assert.True(s, s.pull(stacked.Number).Open)
}
