package e2e

import (
	"encoding/base64"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestAnEncodedSecretReachesNeitherTheModelNorTheMirror(t *testing.T) {
	const key = "made-up-value-of-a-deploy-key"
	w := usualWorld(t, nil)
	w.setSecret("DEPLOY_KEY", key)
	id := w.submit("Deploy", Bash(`printf %s "$DEPLOY_KEY" | base64 -w 10`),
		Bash(`printf %s "$DEPLOY_KEY" | base64 > config`), setPrice("3"), Say("Done."))
	w.waitIdle(id, "in_review")

	requests := w.model.Requests("Deploy")
	last := requests[len(requests)-1]
	assert.Equal(t, "***\n[exit code 0]", last.ToolResults()[0])
	assert.Contains(t, last.UserMessages()[1], "stored secret")

	var mirrors []string
	for _, entry := range w.env {
		if dataDir, found := strings.CutPrefix(entry, "HANDOFF_DATA_DIR="); found {
			mirrors, _ = filepath.Glob(filepath.Join(dataDir, "mirrors", "*.git"))
		}
	}
	require.NotEmpty(t, mirrors)
	for _, mirror := range mirrors {
		objects, err := exec.Command("git", "-C", mirror, "cat-file", "--batch", "--batch-all-objects").Output()
		require.NoError(t, err)
		assert.NotContains(t, string(objects), base64.StdEncoding.EncodeToString([]byte(key)))
	}
}
