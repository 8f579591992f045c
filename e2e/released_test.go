package e2e

import (
	"compress/gzip"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

// The prompts of the tasks in testdata/released, which a version with schema 12 left waiting.
const (
	releasedAsks    = "Ask for the price"
	releasedRewound = "Write two notes"
	releasedMerged  = "Add a sign"
)

// releasedWorld has the model's steps for those tasks, both before and after the upgrade.
func releasedWorld(t *testing.T, dataDir string) *world {
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_GITHUB_TOKEN=", "HANDOFF_DATA_DIR="+dataDir,
		"HANDOFF_SECRET_KEY="+storetest.SecretKey)
	w.model.Script(releasedAsks, Bash(`printf '\0\377' > logo.bin; rm check.sh`),
		Call("ask_user", Args{"question": "Which price?"}), setPrice("3"), Say("Set the price"))
	w.model.Script(releasedRewound, Bash("echo 1 > first.txt"), Bash("echo 2 > second.txt"), Say("Write the notes"),
		Bash("echo 3 > third.txt"), Say("Write another note"))
	w.model.Script(releasedMerged, Bash("echo open > sign.txt"), Say("Add a sign"))
	return w
}

// unpackReleasedDatabase puts a fixture's database into a data directory, and returns its path.
func unpackReleasedDatabase(t *testing.T, fixture, dataDir string) string {
	packed, err := os.Open(filepath.Join(fixture, "handoff.db.gz"))
	require.NoError(t, err)
	defer packed.Close()
	plain, err := gzip.NewReader(packed)
	require.NoError(t, err)
	content, err := io.ReadAll(plain)
	require.NoError(t, err)
	database := filepath.Join(dataDir, "handoff.db")
	require.NoError(t, os.WriteFile(database, content, 0o600))
	return database
}

// adoptReleasedRepository unpacks a fixture's git repository, and makes the database name it.
func adoptReleasedRepository(t *testing.T, fixture, database string) gittest.Repo {
	local := gittest.New(t, nil)
	bundle, err := filepath.Abs(filepath.Join(fixture, "shop.bundle"))
	require.NoError(t, err)
	local.Git("fetch", "--update-head-ok", bundle, "refs/heads/*:refs/heads/*")
	local.Git("reset", "--hard")
	_, err = storetest.Open(t, database).ChangeRepository(t.Context(), "local/shop", func(r *store.Repository) error {
		r.GitURL = local.Dir
		return nil
	})
	require.NoError(t, err)
	return local
}

func TestTasksOfTheReleasedVersionGoOn(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	const dir = "testdata/released"
	local := adoptReleasedRepository(t, dir, unpackReleasedDatabase(t, dir, data))
	local.Git("merge", local.Git("branch", "--list", "--format=%(refname:short)", "copilot/add-a-sign-*"))
	w := releasedWorld(t, data)
	// The registry is empty, so a task would fail if its repository did not keep the worker's toolchains.
	w.withRegistry()
	w.with("HANDOFF_IMAGE=debian:12").serve()
	taskFor := func(prompt string) apiTask {
		var found struct{ Tasks []apiTask }
		w.must(http.MethodGet, "/api/agents/tasks?q="+prompt[strings.LastIndexByte(prompt, ' ')+1:], nil, &found)
		require.Len(t, found.Tasks, 1)
		return found.Tasks[0]
	}
	changes := func(of apiTask) string { return local.Git("diff", "--name-status", "main..."+of.HeadSHA) }

	var repo object
	w.must(http.MethodGet, "/api/repos/local/shop", nil, &repo)
	assert.Equal(t, object{
		"secret_scanning": true, "dependency_vulnerability_checks": true, "codeql": true, "copilot_code_review": false,
	}, repo["enabled_tools"])

	// The released version scheduled no poll for this task. A migration does.
	w.waitTask(taskFor(releasedMerged).ID, func(t apiTask) bool { return t.Phase == "merged" })

	asks := taskFor(releasedAsks)
	w.act(asks.ID, "messages", object{"prompt": "It is 3"})
	answered := w.waitNewHead(asks)
	assert.Equal(t, "D\tcheck.sh\nA\tlogo.bin\nM\tprice.txt", changes(answered))
	w.act(asks.ID, "rewind", object{"before_turn": 1})
	assert.Empty(t, changes(w.waitNewHead(answered)))

	notes := taskFor(releasedRewound)
	w.act(notes.ID, "rewind", object{"before_turn": 2})
	rewound := w.waitNewHead(notes)
	assert.Equal(t, "A\tfirst.txt", changes(rewound))
	w.act(notes.ID, "undo-rewind", object{})
	undone := w.waitNewHead(rewound)
	w.act(notes.ID, "messages", object{"prompt": "One more"})
	assert.Equal(t, "A\tfirst.txt\nA\tsecond.txt\nA\tthird.txt", changes(w.waitNewHead(undone)))
}
