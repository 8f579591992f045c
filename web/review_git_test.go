package web_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/task"
)

func TestAPlainGitMergeKeepsEveryCommitAndCanBeReverted(t *testing.T) {
	m := newTeam(t)
	ada := m.guest("Ada", "write")
	bob := m.guest("Bob", "write")
	p := m.propose(ada, plainRepoName, cartFix)
	p.act(ada, "approve", 422, "would not count")
	p.act(bob, "merge", 422, "must approve")
	p.act(bob, "ready", 422, "plain git")
	p.act(bob, "approve", 200, "")
	theirs := m.push("main", map[string]string{"other.txt": "theirs\n"})
	p.act(ada, "merge", 200, `"phase":"merged"`)

	assert.Equal(t, "Ada "+theirs+" "+p.HeadSHA+"\n", m.git("", "log", "-1", "--format=%an %P", "main"))
	assert.Contains(t, m.git("", "log", "-1", "main"), "Reviewed-by: Bob <")
	assert.Equal(t, "README.md\ncart.go\nother.txt\n", m.git("", "ls-tree", "--name-only", "main"))
	assert.Equal(t, task.Landing{Before: theirs, Commit: m.revision("main")}, p.reload().Review.Landing)

	got := bob.call("POST", p.api()+"/revert-merged", "")
	require.Equal(t, http.StatusCreated, got.status, got.body)
	diff := bob.page("/api/agents/tasks/" + decode[struct{ ID string }](t, got.body).ID + "/diff")
	assert.Contains(t, diff, "cart.go\ndeleted file")
	assert.NotContains(t, diff, "other.txt")
}

// soloProposal returns a proposal that its requester, the admin, may merge without a second reviewer.
func soloProposal(t *testing.T) (*team, *proposal) {
	m := newTeam(t)
	require.Contains(t, m.api("PATCH", "/api/repos/"+plainRepoName, `{"require_second_reviewer": false}`).body,
		`"require_second_reviewer":false`)
	return m, m.propose(m.site, plainRepoName, cartFix)
}

func TestAMergeThatWasPushedButNotRecordedIsNotMadeTwice(t *testing.T) {
	m, p := soloProposal(t)
	b, err := (&branch.Opener{Store: m.Store, Settings: m.Settings}).Open(t.Context(), p.Task)
	require.NoError(t, err)
	landing, _, err := b.Land(t.Context(), p.Task, p.Requester, "")
	require.NoError(t, err)
	later := m.push("main", map[string]string{"later.txt": "later\n"})

	p.act(m.site, "merge", 200, `"phase":"merged"`)
	assert.Equal(t, later, m.revision("main"))
	assert.Equal(t, landing, p.reload().Review.Landing)
}

func TestACommitThatArrivesDuringAMergeIsKept(t *testing.T) {
	m, p := soloProposal(t)
	theirs := m.push("side", map[string]string{"other.txt": "theirs\n"})
	// The remote's branch moves once Handoff has fetched it, and has begun to push.
	hook := "#!/bin/sh\nrm \"$0\"\nenv -u GIT_QUARANTINE_PATH git update-ref refs/heads/main " + theirs + "\n"
	require.NoError(t, os.MkdirAll(filepath.Join(m.shop.Dir, "hooks"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(m.shop.Dir, "hooks", "pre-receive"), []byte(hook), 0o755))
	p.act(m.site, "merge", 200, "")
	assert.Equal(t, theirs+" "+p.HeadSHA+"\n", m.git("", "log", "-1", "--format=%P", "main"))
}

func TestAMergeThatCannotBeMadeChangesNothing(t *testing.T) {
	m, p := soloProposal(t)
	theirs := m.push("main", map[string]string{"cart.go": "package basket\n"})
	p.act(m.site, "merge", 422, "these files conflict: cart.go")
	assert.Contains(t, m.page("/tasks/"+p.ID), "do-resolve-conflicts")

	m.push(p.HeadRef, map[string]string{"unseen.txt": "x"})
	p.act(m.site, "merge", http.StatusConflict, "someone pushed")
	assert.Equal(t, theirs, m.revision("main"))

	rewritten := m.propose(m.site, plainRepoName, map[string]string{"tax.go": "package cart\n"})
	m.git("", "update-ref", "refs/heads/main", p.BaseSHA)
	rewritten.act(m.site, "merge", 422, "would bring back commits")
	assert.Equal(t, p.BaseSHA, m.revision("main"))
	assert.Equal(t, task.InReview, p.reload().Phase)
}

func TestOnlyAnAdminOfHandoffChangesTheSecondReviewerRule(t *testing.T) {
	m := newTeam(t)
	owner := m.guest("Owner", "admin")
	path := "/repos/" + plainRepoName
	required := func() bool { return strings.Contains(m.page("/api"+path), `"require_second_reviewer":true`) }
	assert.Equal(t, 422, owner.call("PATCH", "/api"+path, `{"require_second_reviewer": false}`).status)
	unticked := url.Values{"push_approval": {"risky"}, "enabled": {"on"}, "was": {"on"}}
	assert.Equal(t, http.StatusSeeOther, owner.post("/settings"+path, unticked).status)
	assert.True(t, required())
	assert.Equal(t, http.StatusSeeOther, m.post("/settings"+path, unticked).status)
	assert.False(t, required())
}
