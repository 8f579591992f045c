package web

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

type workerStatus struct {
	ID        string        `json:"id"`
	Host      string        `json:"host"`
	Version   string        `json:"version"`
	Labels    []string      `json:"labels"`
	Capacity  int           `json:"capacity" doc:"The most sessions that it runs at once"`
	Running   []runningTask `json:"running"`
	LastSeen  time.Time     `json:"last_seen_at"`
	Silent    bool          `json:"silent" doc:"It stopped reporting without shutting down"`
	Sandboxed bool          `json:"sandboxed"`
	Problem   string        `json:"problem" doc:"Why it can start no task"`
}

type runningTask struct {
	ID         string     `json:"id"`
	Repository string     `json:"repository"`
	Title      string     `json:"title"`
	Phase      task.Phase `json:"phase"`
}

type jobBacklog struct {
	Kind       store.JobKind `json:"kind"`
	Depth      int           `json:"depth" doc:"Jobs that are due and that no worker has yet"`
	OldestWait int           `json:"oldest_wait_seconds"`
}

// Wait is OldestWait for people.
func (b jobBacklog) Wait() time.Duration { return time.Duration(b.OldestWait) * time.Second }

type workerList struct {
	Workers []workerStatus `json:"workers"`
	Queue   []jobBacklog   `json:"queue"`
}

func (s *server) listWorkers(ctx context.Context, _ *struct{}) (list workerList, err error) {
	workers, err := s.store.WorkerReports(ctx)
	if err != nil {
		return list, err
	}
	list.Workers = make([]workerStatus, len(workers))
	for i, w := range workers {
		running, err := s.store.TasksOf(ctx, w)
		if err != nil {
			return list, err
		}
		list.Workers[i] = workerStatus{
			ID:       w.ID,
			Host:     w.Host,
			Version:  w.Version,
			Labels:   orEmpty(w.Labels),
			Capacity: w.Capacity,
			Running: listOf(running,
				func(t task.Task) runningTask { return runningTask{t.ID, t.Repo, t.Title, t.Phase} }),
			LastSeen:  time.UnixMilli(w.SeenAt).UTC(),
			Silent:    w.Silent(),
			Sandboxed: !w.Unsandboxed,
			Problem:   w.Problem,
		}
	}
	backlogs, err := s.store.Backlogs(ctx)
	list.Queue = listOf(backlogs,
		func(b store.Backlog) jobBacklog { return jobBacklog{b.Kind, b.Jobs, int(b.OldestWait().Seconds())} })
	return list, err
}

func (s *server) routeWorkerAPI(api huma.API) {
	register(api, operation("GET /api/workers", adminOnly, http.StatusOK, "List workers"), s.listWorkers)
}

type workersView struct {
	*tabView
	workerList
}

func (s *server) workersTab(c *gin.Context, v *tabView) (any, error) {
	list, err := s.listWorkers(c.Request.Context(), nil)
	return workersView{v, list}, err
}
