package web

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/metrics"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/api"
	"github.com/handoff/handoff/web/internal/httpx"
)

const (
	probeTimeout = 2 * time.Second
	// probeLife is how long the result of a readiness check is reused.
	probeLife = 500 * time.Millisecond
)

// monitor serves the health probes and the metrics.
type monitor struct {
	store     *store.Store
	pingQueue func(context.Context) error

	mu       sync.Mutex
	probedAt time.Time
	// down names the service that did not answer the last check, or is empty.
	down string
}

// Monitor serves the probes and the metrics without authentication. It is meant for a separate, private address.
func Monitor(db *store.Store, pingQueue func(context.Context) error) http.Handler {
	api.ConfigureFrameworks()
	m := &monitor{store: db, pingQueue: pingQueue}
	router := gin.New()
	m.routeProbes(router)
	router.GET(httpx.MetricsPath, m.serveMetrics)
	return router
}

func (m *monitor) routeProbes(router *gin.Engine) {
	router.GET("/livez", func(c *gin.Context) { writeProbe(c, "") })
	router.GET("/readyz", func(c *gin.Context) { writeProbe(c, m.probe()) })
	router.GET("/healthz",
		func(c *gin.Context) { writeProbe(c, nameIfDown(c.Request.Context(), "database", m.store.Ping)) })
}

func writeProbe(c *gin.Context, down string) {
	if down != "" {
		c.JSON(http.StatusServiceUnavailable,
			httpx.NewProblem(http.StatusServiceUnavailable, "The "+down+" does not answer."))
		return
	}
	c.JSON(http.StatusOK, gin.H{"status": "ok"})
}

// nameIfDown returns the service's name if it does not answer.
func nameIfDown(ctx context.Context, service string, ping func(context.Context) error) string {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if err := ping(ctx); err != nil {
		slog.Error("the health check failed", "service", service, "error", err)
		return service
	}
	return ""
}

// probe returns the name of a service that is down, or "" if the node is ready.
func (m *monitor) probe() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.probedAt) >= probeLife {
		m.down = nameIfDown(context.Background(), "database", m.store.Ping)
		if m.down == "" {
			m.down = nameIfDown(context.Background(), "queue", m.pingQueue)
		}
		m.probedAt = time.Now()
	}
	return m.down
}

// serveMetrics responds even when the database is down, which is when the process's own metrics matter most.
func (m *monitor) serveMetrics(c *gin.Context) {
	ctx, cancel := context.WithTimeout(c.Request.Context(), probeTimeout)
	defer cancel()
	now := metrics.NewSnapshot()
	now.Set(1, "database_up")
	if err := m.readInstallation(ctx, now); err != nil {
		slog.Warn("reading the database for metrics failed", "error", err)
		now.Set(0, "database_up")
	}
	c.Header("Content-Type", metrics.ContentType)
	metrics.Write(c.Writer, now)
}

func (m *monitor) readInstallation(ctx context.Context, now metrics.Snapshot) error {
	phases, err := m.store.TasksByPhase(ctx)
	if err != nil {
		return err
	}
	for phase, tasks := range phases {
		now.Set(float64(tasks), "tasks", "phase", string(phase))
	}
	backlogs, err := m.store.Backlogs(ctx)
	if err != nil {
		return err
	}
	for _, backlog := range backlogs {
		now.Set(float64(backlog.Jobs), "queue_depth", "kind", string(backlog.Kind))
		now.Set(backlog.OldestWait().Seconds(), "queue_oldest_wait_seconds", "kind", string(backlog.Kind))
	}
	workers, err := m.store.Workers(ctx)
	if err != nil {
		return err
	}
	now.Set(float64(len(workers)), "workers")
	return nil
}

// countRequest counts and times each request by route. Streams are not timed, because they last until the client
// leaves.
func countRequest(c *gin.Context) {
	began := time.Now()
	c.Next()
	route := httpx.RouteOf(c)
	metrics.Request(route, c.Writer.Status())
	if c.Writer.Header().Get("Content-Type") != "text/event-stream" {
		metrics.RequestTime(route, began)
	}
}
