//go:build fixture

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

// addReleased adds a repository as it is. To an object, call would add a field that the released version refuses.
func (w *world) addReleased(repo object) { w.must(http.MethodPost, "/api/repos", &repo, nil) }

// TestMakeReleasedTasks saves what TestTasksOfTheReleasedVersionGoOn opens. Give it that version with -binary.
func TestMakeReleasedTasks(t *testing.T) {
	require.NoError(t, os.MkdirAll(*fixtureDir, 0o755))
	data := t.TempDir()
	w := releasedWorld(t, data).serve()
	local := gittest.New(t, shopFiles)
	w.addReleased(object{"name": "local/shop", "git_url": local.Dir})
	w.waitIdle(w.submitTo("local/shop", object{"prompt": releasedAsks}), "waiting_for_user")
	w.waitIdle(w.submitTo("local/shop", object{"prompt": releasedRewound}), "in_review")
	w.waitIdle(w.submitTo("local/shop", object{"prompt": releasedMerged}), "in_review")
	require.NoError(t, w.server.signal(syscall.SIGTERM))

	gzipFile(t, filepath.Join(data, "handoff.db"), filepath.Join(*fixtureDir, "handoff.db.gz"))
	local.Git("bundle", "create", filepath.Join(*fixtureDir, "shop.bundle"), "--branches")
}
