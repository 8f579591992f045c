package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/workspace/prepared"
)

func TestABackgroundRefreshBlamesNoTaskForItsBlockedRequests(t *testing.T) {
	t.Parallel()
	unlisted := serveText(t, "a package")
	data := t.TempDir()
	w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_DATA_DIR=" + data).serve().enable(nil)
	w.must(http.MethodPut, "/api/orgs/acme/policy", object{"hold_to_allowlist": true}, nil)
	w.push("main", map[string]string{setupFile: setupSteps("run: " + proxiedCurl + unlisted.URL)})
	first := w.submit("Build the environment", Say("Done."))
	w.waitIdle(first, "in_review")
	require.Len(t, w.flags(first), 1, "the task that ran the steps is told of the block")

	old := environmentRecords(data)
	require.Len(t, old, 1)
	backdateEnvironment(t, old[0], 25*time.Hour)
	waitForRefresh := Func(func(Request) Step {
		refreshed := func() bool { return len(environmentRecords(data)) == 2 }
		assert.Eventually(t, refreshed, waitTimeout, 20*time.Millisecond)
		return Bash("true")
	})
	second := w.submit("Use the old environment", waitForRefresh, Say("Done."))
	w.waitIdle(second, "in_review")

	assert.Empty(t, w.flags(second))
	assert.NotContains(t, w.model.Requests("Use the old environment")[1].LastToolResult(), "firewall")
}

func environmentRecords(dataDir string) []string {
	paths, _ := filepath.Glob(filepath.Join(dataDir, "prepared/*/*/record.json"))
	return paths
}

func backdateEnvironment(t *testing.T, recordPath string, age time.Duration) {
	encoded, err := os.ReadFile(recordPath)
	require.NoError(t, err)
	var record prepared.Record
	require.NoError(t, json.Unmarshal(encoded, &record))
	record.BuiltAt = time.Now().Add(-age)
	encoded, err = json.Marshal(record)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(recordPath, encoded, 0o600))
}
