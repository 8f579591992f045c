package web_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web"
)

func TestReadinessNeedsTheQueueAndLivenessNothing(t *testing.T) {
	s := newBareSite(t,
		func(o *web.Options) { o.PingQueue = func(context.Context) error { return errors.New("refused") } })
	unready := s.do("GET", "/readyz", "")
	assert.Equal(t, http.StatusServiceUnavailable, unready.status)
	assert.Contains(t, unready.body, "The queue does not answer.")
	s.page("/healthz")
	s.page("/livez")
}

func TestMetricsNameRoutesAndNoPath(t *testing.T) {
	s := newSite(t)
	id := s.submit("Fix the cart").ID
	s.page("/tasks/" + id)
	s.do("PROPFIND", "/a-path-of-my-choice", "")
	scraped := s.api("GET", "/metrics", "").body
	assert.Contains(t, scraped, `handoff_http_request_seconds_bucket{route="GET /tasks/:id",le="+Inf"}`)
	assert.Contains(t, scraped, `handoff_http_requests_total{route="unknown",status="404"}`)
	assert.Contains(t, scraped, `handoff_queue_depth{kind="session"} 1`)
	assert.NotRegexp(t, "PROPFIND|my-choice|"+id, scraped)
}

func TestTheWorkersPage(t *testing.T) {
	s := newSite(t)
	running := s.startWork("Fix the <b>cart</b>")
	s.submit("Wait a while")
	report := func(w store.Worker, life time.Duration) {
		require.NoError(t, s.Store.ReportWorker(t.Context(), w, life))
	}
	report(store.Worker{
		ID:       "a",
		Host:     "busy-host",
		Version:  "1.2.3",
		Capacity: 8,
		Running:  []string{running.ID},
		Labels:   store.Labels{"gpu"},
	},
		time.Hour)
	report(store.Worker{ID: "b", Host: "silent-host", Problem: "Bubblewrap is missing."}, time.Millisecond)
	report(store.Worker{ID: "c", Host: "stopped-host"}, 0)
	require.Eventually(t, func() bool { return strings.Contains(s.page("/settings/workers"), "stopped reporting") },
		time.Minute, time.Millisecond)
	page := s.page("/settings/workers")
	for _, shown := range []string{
		"busy-host", "Running 1 of 8", "1.2.3", "gpu", "/tasks/" + running.ID, "&lt;b&gt;cart",
		"Bubblewrap is missing.", "Tasks: 1",
	} {
		assert.Contains(t, page, shown)
	}
	assert.NotContains(t, page, "stopped-host")
}
