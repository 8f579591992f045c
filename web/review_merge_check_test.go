package web_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// The test plays the worker, on which the checks always pass.
func TestOnlyTheCheckedTreeLandsAndOnlyWhileTheMergeIsStillAllowed(t *testing.T) {
	m := newTeam(t)
	ctx := t.Context()
	ada := m.guest("Ada", "write")
	bob := m.guest("Bob", "write")
	require.Equal(t, 200,
		m.api("PATCH", "/api/repos/"+plainRepoName, `{"checks": [{"name": "test", "run": "true"}]}`).status)
	unmoved := m.propose(ada, plainRepoName, map[string]string{"first.txt": "first\n"})
	p := m.propose(ada, plainRepoName, cartFix)
	unmoved.act(bob, "approve", 200, "")
	unmoved.act(ada, "merge", 200, `"phase":"merged"`)

	var lease *store.Lease
	check := func() string {
		b, err := m.Review.Branches.Open(ctx, p.reload().Task)
		require.NoError(t, err)
		merge, err := b.Candidate(ctx, p.Task, p.Requester)
		require.NoError(t, err)
		return merge.Tree
	}
	begin := func(by *site) string {
		p.act(bob, "approve", 200, "")
		p.act(by, "merge", 200, `"phase":"checking"`)
		if lease == nil {
			var err error
			lease, err = m.Store.Claim(ctx, store.Job{Kind: store.SessionJob, Subject: p.ID}, time.Hour)
			require.NoError(t, err)
		}
		return check()
	}
	requireNotMerged := func(tree, cause string) {
		base := m.revision("main")
		require.NoError(t, m.Review.FinishMerge(ctx, lease, tree))
		require.Equal(t, task.InReview, p.reload().Phase)
		assert.Contains(t, bob.page("/tasks/"+p.ID), cause)
		assert.Equal(t, base, m.revision("main"))
	}

	tree := begin(ada)
	assert.Contains(t, bob.page("/tasks/"+p.ID), "Checking the merged result")
	p.withdraw(bob)
	requireNotMerged(tree, "before it is merged")

	tree = begin(m.guest("Carol", "write"))
	require.NoError(t, m.People.RemovePerson(ctx, p.Review.MergeCheck.By.ID))
	requireNotMerged(tree, "Carol, who asked for the merge, no longer has write access")

	tree = begin(ada)
	clean := m.revision("main")
	m.push("main", map[string]string{"cart.go": "package basket\n"})
	requireNotMerged(tree, "these files conflict: cart.go")
	m.git("", "update-ref", "refs/heads/main", clean)

	tree = begin(ada)
	m.push("main", map[string]string{"later.txt": "later\n"})
	require.ErrorIs(t, m.Review.FinishMerge(ctx, lease, tree), branch.ErrUnchecked)
	tree = check()
	require.NoError(t, m.Review.FinishMerge(ctx, lease, tree))
	assert.Equal(t, task.Merged, p.reload().Phase)
	assert.Equal(t, tree, m.revision("main^{tree}"))
	assert.Regexp(t, `(?s)Author: Ada .*Reviewed-by: Bob`, m.git("", "log", "-1", "main"))
}
