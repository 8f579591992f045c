package e2e

import (
	"encoding/base64"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/secret/scan/scantest"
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

func TestACredentialGoesToTheAgentAndThenHoldsThePush(t *testing.T) {
	token := scantest.Token("a")
	write := Bash("echo 3 > price.txt; echo TOKEN=" + token[:4] + "''" + token[4:] + " > .env")
	w := usualWorld(t, nil)
	cleaned := w.submit("Clean", write, Say("Done."), Bash("rm .env"), Say("Done."))
	kept := w.submit("Keep", write, Say("Done."), Say("It stays."))

	done := w.waitIdle(cleaned, "in_review")
	requests := w.model.Requests("Clean")
	told := requests[len(requests)-1].UserMessages()[1]
	assert.Contains(t, told, ".env line 1 (github-pat)")
	assert.NotContains(t, told, token)
	assert.Len(t, w.commits(done), 1)

	held := w.waitIdle(kept, "waiting_for_user")
	_, shown := w.call(http.MethodGet, "/api/agents/tasks/"+kept, nil)
	assert.Contains(t, string(shown), ".env line 1 (github-pat)")
	assert.NotContains(t, string(shown), token)
	assert.NotContains(t, w.repo.Branches(), held.HeadRef)
}
