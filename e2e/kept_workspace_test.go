package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/store/storetest"
)

const (
	buildOutput = "echo out > .gitignore; echo built > out; echo home > ~/note; echo temp > /tmp/note"
	findOutput  = "cat out ~/note /tmp/note"
)

func TestAnApprovedCommandFindsItsBuildOutput(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		w := newWorld(t, githubtest.RepoConfig{})
		if backend.RedisURL != "" {
			w.with("HANDOFF_DATABASE_URL="+backend.Database, "HANDOFF_REDIS_URL="+backend.RedisURL,
				"HANDOFF_SECRET_KEY="+storetest.SecretKey)
			start(t, append(slices.Clone(w.env), "HANDOFF_DATA_DIR="+t.TempDir()), "worker")
		}
		w.serve().enable(nil)
		w.must(http.MethodPatch, "/api/repos/"+repoName,
			object{"permissions": object{"ask": []string{"shell(cat:*)"}}}, nil)
		private := httptest.NewServer(http.NotFoundHandler())
		defer private.Close()
		seconds := strconv.Itoa(8_000_000+os.Getpid()) + "." + strconv.Itoa(len(backend.RedisURL))
		id := w.submit("Build", Bash(buildOutput+"; setsid sleep "+seconds+" >/dev/null 2>&1 &"), Bash(findOutput),
			Bash("git fetch origin main && curl -s --noproxy '' "+private.URL), Say("Done."))
		w.waitIdle(id, "waiting_for_user")
		w.eventually("the processes to end", func() bool { return running("sleep\x00"+seconds+"\x00") == 0 })
		var parked struct{ Question struct{ ID string } }
		w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, &parked)
		w.act(id, "answer", object{"question_id": parked.Question.ID, "approve": true})

		w.waitIdle(id, "in_review")
		resumed := w.model.Requests("Build")[2]
		assert.Contains(t, resumed.LastToolResult(), "built\nhome\ncat: /tmp/note: No such file")
		assert.Contains(t, resumed.LastUserMessage(), "Only background processes and /tmp are gone")
		assert.Contains(t, w.log(id), `"address":"`+private.Listener.Addr().String(),
			"the block is stored under the new lease")
		assert.Contains(t, w.model.Requests("Build")[3].LastToolResult(), "Handoff's firewall blocked")
	})
}

func TestAKeptWorkspaceIsRebuiltOnceItIsOutOfDate(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).serve().enable(nil)
	again := []Step{Bash(findOutput + "; " + buildOutput), Say("Done.")}
	id := w.submit("Build", slices.Repeat(again, 4)...)
	resume := func() (found, told string) {
		before := len(w.model.Requests("Build"))
		w.act(id, "messages", object{"prompt": "Again"})
		w.eventually("the command", func() bool { return len(w.model.Requests("Build")) == before+2 })
		w.waitIdle(id, "in_review")
		last := w.model.Requests("Build")[before+1]
		return last.LastToolResult(), last.LastUserMessage()
	}
	assertRebuilt := func(why string) {
		found, told := resume()
		assert.NotContains(t, found, "built", why)
		assert.Contains(t, told, "workspace was rebuilt", why)
	}
	w.waitIdle(id, "in_review")
	found, told := resume()
	assert.Contains(t, found, "built")
	assert.Contains(t, told, "workspace was kept")

	w.must(http.MethodPut, "/api/repos/"+repoName+"/secrets/KEY", object{"value": "the-secret-value"}, nil)
	assertRebuilt("a new secret")
	w.act(id, "rewind", object{"before_turn": 5})
	assertRebuilt("a rewind")
}
