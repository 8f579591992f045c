package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/store/storetest"
)

func TestAnOperatorSeesWhatAWorkerDoes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).useBackend(storetest.Servers(t)).
		with("HANDOFF_SECRET_KEY="+storetest.SecretKey, "HANDOFF_LOG_FORMAT=json")
	w.serve("--no-worker").enable(priceCheck)
	worker := start(t,
		w.with("HANDOFF_METRICS_ADDR=127.0.0.1:0", "HANDOFF_CONCURRENCY=1", "HANDOFF_WORKER_LABELS=gpu").env, "worker")
	address := "http://" + regexp.MustCompile(`"address":"(.*?)"`).FindStringSubmatch(worker.log())[1]
	get := func(path string) string {
		response, err := http.Get(address + path)
		require.NoError(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		require.Equal(t, http.StatusOK, response.StatusCode, string(body))
		return string(body)
	}
	for _, probe := range []string{"/livez", "/healthz", "/readyz"} {
		assert.JSONEq(t, `{"status": "ok"}`, get(probe))
	}

	hold := NewHold()
	first := w.submit("Fix the price", setPrice("3"), hold.Then(Say("Done.")))
	w.waitReached(hold)
	second := w.submit("Explain the price", Say("It is 1."))
	var list struct {
		Workers []struct {
			Host, Version string
			Labels        []string
			Capacity      int
			Running       []struct{ ID string }
		}
	}
	w.eventually("the worker's report", func() bool {
		w.must(http.MethodGet, "/api/workers", nil, &list)
		return len(list.Workers) == 1 && len(list.Workers[0].Running) == 1
	})
	assert.Equal(t, first, list.Workers[0].Running[0].ID)
	assert.Equal(t, []string{"gpu"}, list.Workers[0].Labels)
	assert.Equal(t, 1, list.Workers[0].Capacity)
	assert.NotEmpty(t, list.Workers[0].Host)
	assert.NotEmpty(t, list.Workers[0].Version)
	assert.Subset(t, strings.Split(get("/metrics"), "\n"), []string{
		"handoff_sessions_running 1", "handoff_sessions_capacity 1", "handoff_workers 1",
		`handoff_tasks{phase="working"} 1`, `handoff_tasks{phase="queued"} 1`, `handoff_queue_depth{kind="session"} 1`,
	})

	hold.Release()
	w.waitIdle(first, "in_review")
	w.waitIdle(second, "in_review")
	w.eventually("both sessions to end",
		func() bool { return strings.Contains(get("/metrics"), "handoff_sessions_running 0") })
	scraped := get("/metrics")
	assert.Subset(t, strings.Split(scraped, "\n"), []string{
		"handoff_turns_total 3",
		`handoff_model_calls_total{provider="anthropic",outcome="ok"} 3`,
		`handoff_tasks{phase="in_review"} 2`,
	})
	expectedSeries := []string{
		`handoff_github_calls_total{status="2xx"}`, `handoff_publications_total{intent="push",outcome="ok"}`,
		"process_resident_memory_bytes",
	}
	for _, series := range expectedSeries {
		assert.Contains(t, scraped, series)
	}
	assert.NotRegexp(t, "acme|"+first, scraped)

	var messages []string
	for line := range strings.Lines(w.server.log() + worker.log()) {
		var entry struct{ Msg, Task, Phase string }
		require.NoError(t, json.Unmarshal([]byte(line), &entry), line)
		if entry.Task == first {
			messages = append(messages, strings.TrimSpace(entry.Msg+" "+entry.Phase))
		}
	}
	assert.Subset(t, messages, []string{
		"task created queued",
		"session started",
		"task moved working",
		"session ended",
		"task moved in_review",
	})
}
