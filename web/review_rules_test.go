package web_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/task"
)

// underRules runs a test with the rules as a ruleset, and again as classic protection. ada is an admin on GitHub, and
// her pull request is ready and has one approval.
func underRules(t *testing.T, rules githubtest.MergeRules, test func(t *testing.T, ada *site, p *proposal)) {
	for name, protect := range map[string]func(*githubtest.Repo){
		"ruleset": func(r *githubtest.Repo) { r.AddRuleset(githubtest.Ruleset{Branches: "main", MergeRules: rules}) },
		"classic": func(r *githubtest.Repo) { r.Protect("main", githubtest.Protection{MergeRules: rules}) },
	} {
		t.Run(name, func(t *testing.T) {
			m := newTeam(t)
			protect(m.shop)
			ada := m.member("ada", githubtest.Admin)
			p := m.propose(ada, repoName, cartFix)
			p.act(m.member("bob", githubtest.Write), "approve", 200, "")
			p.act(ada, "ready", 200, "")
			test(t, ada, p)
		})
	}
}

func TestAnAdminsMergeBypassesNoRule(t *testing.T) {
	rules := githubtest.MergeRules{Approvals: 2, ResolvedConversations: true, LinearHistory: true}
	underRules(t, rules, func(t *testing.T, ada *site, p *proposal) {
		m := p.m
		p.act(ada, "merge", 422, "GitHub requires 2 approving reviews")
		page := ada.page("/tasks/" + p.ID)
		assert.Contains(t, page, "GitHub requires 2 approving reviews")
		assert.NotContains(t, page, "Merge commit")
		assert.Contains(t, ada.call("GET", p.api()+"/review", "").body, `"merge_methods":["squash","rebase"]`)

		require.NoError(t, m.shop.AddReview(m.hub.AddUser("acme"), 1, githubtest.Review{
			State: "APPROVED", Comments: []githubtest.LineComment{{Path: "cart.go", Line: 1, Body: "Why?"}},
		}))
		p.act(ada, "merge", 422, "Every conversation must be resolved")
		require.NoError(t, m.shop.ResolveConversations(1))
		got := ada.call("POST", p.api()+"/merge", `{"commit": "`+p.HeadSHA+`", "merge_method": "merge"}`)
		assert.Contains(t, got.body, "allows only these methods: squash, rebase")
		p.act(ada, "merge", 200, `"phase":"merged"`)
		assert.Equal(t, p.BaseSHA+"\n", m.git("", "log", "-1", "--format=%P", "main"))
	})
}

func TestAMergeWaitsForAnUpdateWhereTheBranchMustBeUpToDate(t *testing.T) {
	underRules(t, githubtest.MergeRules{UpToDate: true}, func(t *testing.T, ada *site, p *proposal) {
		moved := p.m.push("main", map[string]string{"new.txt": "new"})
		p.act(ada, "merge", 422, "Update branch")
		assert.Equal(t, moved, p.m.revision("main"))
	})
}

func TestARuleThatOnlyGitHubChecksBlocksAnAdminToo(t *testing.T) {
	underRules(t, githubtest.MergeRules{Signatures: true}, func(_ *testing.T, ada *site, p *proposal) {
		p.act(ada, "merge", 422, "A rule of main is not met")
	})
}

func TestMergeJoinsTheQueueOnce(t *testing.T) {
	underRules(t, githubtest.MergeRules{MergeQueue: true}, func(t *testing.T, ada *site, p *proposal) {
		p.act(ada, "merge", 200, `"phase":"in_review"`)
		p.act(ada, "merge", 200, `"phase":"in_review"`)
		assert.Equal(t, task.QueueEntry{State: task.InQueue, Commit: p.HeadSHA, By: "ada"}, p.reload().Review.Queue)
		assert.Contains(t, ada.page("/tasks/"+p.ID), "In the merge queue")
		assert.Contains(t, ada.call("GET", p.api()+"/review", "").body, `"merge_queue":{"state":"queued"}`)
		assert.Equal(t, p.BaseSHA, p.m.revision("main"))
		require.NoError(t, p.m.shop.FinishQueuedMerge(1, ""))
		assert.Equal(t, "ada", p.m.shop.PullRequests()[0].MergedBy)
	})
}
