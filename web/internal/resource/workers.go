package resource

import (
	"context"
	"time"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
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

// Wait returns OldestWait as a duration, for the page.
func (b jobBacklog) Wait() time.Duration { return time.Duration(b.OldestWait) * time.Second }

// WorkerList has the workers, and the jobs that wait for them.
type WorkerList struct {
	Workers []workerStatus `json:"workers"`
	Queue   []jobBacklog   `json:"queue"`
}

// ListWorkers returns what each worker last reported. The empty argument lets huma call it directly.
func (s *Service) ListWorkers(ctx context.Context, _ *struct{}) (list WorkerList, err error) {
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
			Labels:   httpx.OrEmpty(w.Labels),
			Capacity: w.Capacity,
			Running: httpx.ListOf(running,
				func(t task.Task) runningTask { return runningTask{t.ID, t.Repo, t.Title, t.Phase} }),
			LastSeen:  time.UnixMilli(w.SeenAt).UTC(),
			Silent:    w.Silent(),
			Sandboxed: !w.Unsandboxed,
			Problem:   w.Problem,
		}
	}
	backlogs, err := s.store.Backlogs(ctx)
	list.Queue = httpx.ListOf(backlogs,
		func(b store.Backlog) jobBacklog { return jobBacklog{b.Kind, b.Jobs, int(b.OldestWait().Seconds())} })
	return list, err
}
