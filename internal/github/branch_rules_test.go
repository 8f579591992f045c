package github_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
)

func TestBranchRulesJoinRulesetsProtectionAndSettings(t *testing.T) {
	f := newFixture(t, func(cfg *githubtest.RepoConfig) { cfg.NoMergeCommits = true })
	f.withApp("")
	read := func(branch string) github.BranchRules {
		return must(f.client.BranchRules(t.Context(), repoName, branch))
	}
	assert.Equal(t, github.BranchRules{MergeMethods: []string{"squash", "rebase"}}, read("main"))

	strict := githubtest.MergeRules{Approvals: 2, UpToDate: true, Signatures: true, ResolvedConversations: true}
	want := github.BranchRules{
		MergeMethods: []string{"squash"}, Approvals: 2, UpToDate: true, Signatures: true, ResolvedConversations: true,
	}
	f.repo.Protect("main", githubtest.Protection{MergeRules: strict})
	assert.Equal(t, want, read("main"))
	f.repo.AddRuleset(githubtest.Ruleset{Branches: "release/*", MergeRules: strict})
	assert.Equal(t, want, read("release/1"))

	f.repo.AddRuleset(githubtest.Ruleset{
		Branches:     "copilot/*",
		MergeMethods: []string{"merge", "rebase"},
		Patterns:     []githubtest.PatternRule{{Type: "branch_name_pattern", Operator: "regex", Pattern: "^team/"}},
	})
	rules := read(topic)
	assert.Equal(t, []string{"rebase"}, rules.MergeMethods)
	assert.False(t, rules.BranchNames[0].Allows(topic))
	assert.True(t, rules.BranchNames[0].Allows("team/fix"))
	assert.Equal(t, `must match "^team/"`, rules.BranchNames[0].String())
}

func TestProtectionThatCannotBeReadRulesOutAMergeCommit(t *testing.T) {
	f := newFixture(t)
	methodsFor := func(user githubtest.User) []string {
		return must(newClient(t, f.server.URL, user.Token).BranchRules(t.Context(), repoName, "main")).MergeMethods
	}
	assert.Equal(t, github.MergeMethods, methodsFor(f.bot))
	f.repo.Protect("main", githubtest.Protection{})
	assert.Equal(t, []string{"squash", "rebase"}, methodsFor(f.bot))
	assert.Equal(t, github.MergeMethods, methodsFor(f.alice))
}
