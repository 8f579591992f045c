package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/store/storetest"
)

func TestATaskGoesToAWorkerWithItsLabels(t *testing.T) {
	t.Parallel()
	backend := storetest.Servers(t)
	w := newWorld(t, githubtest.RepoConfig{}).
		with("HANDOFF_DATABASE_URL="+backend.Database, "HANDOFF_REDIS_URL="+backend.RedisURL,
			"HANDOFF_SECRET_KEY=one-key-for-every-node").
		serve().enable(nil)
	w.push("main", map[string]string{
		setupFile: strings.Replace(setupSteps("run: 'true'"), "ubuntu-latest", "[self-hosted, GPU]", 1),
	})
	id := w.submit("Which worker", Bash("ulimit -u"), Say("Done."))
	w.waitTask(id, func(t apiTask) bool { return strings.Contains(t.Reason, "HANDOFF_WORKER_LABELS") })

	start(t, append(w.env, "HANDOFF_WORKER_LABELS=large, gpu", "HANDOFF_SANDBOX_PROCESSES=777"), "worker")
	w.act(id, "stop", nil) // Stopping and retrying is quicker than waiting for the next search for a worker.
	w.act(id, "retry", nil)
	w.waitIdle(id, "in_review")
	assert.Contains(t, w.model.Requests("Which worker")[1].LastToolResult(), "777")
}

func TestAnyBranchsSetupCanBeTested(t *testing.T) {
	w := usualWorld(t, nil)
	w.setSecret("NPM_TOKEN", "the-secret-value")
	test := func(branch string) apiTask {
		var created apiTask
		w.must(http.MethodPost, "/api/repos/"+repoName+"/environment/test", object{"base_ref": branch}, &created)
		return w.waitIdle(created.ID, "closed")
	}
	assert.Contains(t, test("").Reason, "has no .github/workflows")
	w.push("main", map[string]string{setupFile: setupSteps(`run: test -n "$NPM_TOKEN"`)})
	assert.Contains(t, test("main").Reason, "passed")

	w.push("topic", map[string]string{setupFile: setupSteps(`{name: Mine, run: 'echo "[$NPM_TOKEN]"; exit 1'}`)})
	failed := test("topic")
	assert.Contains(t, failed.Reason, "“Mine” failed")
	steps := loggedEvents[event.SetupStepFinished](w, failed.ID)
	assert.Contains(t, steps[len(steps)-1].Output, "[]")
	assert.Empty(t, w.repo.Issues())
}

func TestAMissingRootFilesystemIsNamed(t *testing.T) {
	w := usualWorld(t, nil)
	w.must(http.MethodPut, "/api/repos/"+repoName+"/environment", object{"root_filesystem": t.TempDir()}, nil)
	assert.Contains(t, w.waitIdle(w.submit("Fix the price", Say("Done.")), "needs_human").Escalation.Reason,
		"lacks bash")
}
