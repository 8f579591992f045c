package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hibiken/asynq"

	"github.com/handoff/handoff/internal/store"
)

const (
	// brokerPoll is how often an idle worker asks the broker for a job. asynq's default is a second.
	brokerPoll       = 100 * time.Millisecond
	quickConcurrency = 16
	reportInterval   = 10 * time.Second
	// maxRenewalGap is how late a worker learns of a stop whose notice was lost.
	maxRenewalGap = time.Second
	// shutdownGrace is how long handlers get to hand their tasks over.
	shutdownGrace = 25 * time.Second
)

// Handler does a job while its context lasts, and returns when the job should run again, if at all.
// After an error the lease is left to expire, which has the sweeper run the job again.
type Handler func(ctx context.Context, lease *store.Lease) (again time.Duration, err error)

// Worker runs jobs, and does its share of relaying and sweeping.
type Worker struct {
	Store    *store.Store
	Broker   *Broker
	Handlers map[store.JobKind]Handler
	// Concurrency is the most sessions at once.
	Concurrency int
	// Crowded, if set, reports that the machine has no room for another session beside those that it runs.
	Crowded func(running int) bool
	Caps    store.Caps
	// LeaseTerm is how long a worker may be silent before its jobs are taken back.
	LeaseTerm time.Duration
	// Retention is how long the checkpoints of a task that is over are kept. Zero keeps them for good.
	Retention time.Duration
	// Status describes the worker for the web pages.
	Status func(context.Context) store.Worker

	// handling is read-locked by each running handler.
	handling sync.RWMutex
	// occupied counts the sessions that have been delivered here and have not ended.
	occupied atomic.Int64
	// delivered counts the deliveries since the embedded broker was renewed.
	delivered atomic.Int64
}

// Run works until ctx ends, and then until its handlers have returned.
func (w *Worker) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	sessionQueues := map[string]int{sessionQueue: 1}
	if self := w.Status(ctx); len(self.Labels) > 0 {
		sessionQueues[labelledQueue(self)] = 2
	}
	for _, pool := range []struct {
		queues      map[string]int
		concurrency int
		poll        time.Duration
	}{
		{sessionQueues, w.Concurrency, brokerPoll}, {map[string]int{quickQueue: 1}, quickConcurrency, brokerPoll},
		{map[string]int{noticeQueue: 1}, quickConcurrency, time.Second},
	} {
		server := asynq.NewServerFromRedisClient(w.Broker.client, asynq.Config{
			Queues:                   pool.queues,
			Concurrency:              pool.concurrency,
			TaskCheckInterval:        pool.poll,
			ShutdownTimeout:          shutdownGrace,
			DelayedTaskCheckInterval: time.Hour,
			Logger:                   brokerLog{},
			LogLevel:                 asynq.WarnLevel,
		})
		// asynq's own context is left out: it ends when Redis loses the delivery, and the lease does not.
		err := server.Start(asynq.HandlerFunc(func(_ context.Context, delivery *asynq.Task) error {
			w.deliver(ctx, delivery.Payload())
			return nil
		}))
		if err != nil {
			return fmt.Errorf("starting a queue: %w", err)
		}
		running.Go(func() {
			<-ctx.Done()
			server.Shutdown()
		})
	}
	running.Go(func() { every(ctx, w.LeaseTerm/10, "sweeping", w.sweep) })
	running.Go(func() { every(ctx, reportInterval, "reporting the worker's status", w.Report) })
	running.Go(func() { every(ctx, time.Hour, "pruning", w.Store.Prune) })
	if w.Retention > 0 {
		running.Go(func() {
			every(ctx, time.Hour, "collecting checkpoints", func(ctx context.Context) error {
				return w.Store.CollectCheckpoints(ctx, time.Now().Add(-w.Retention))
			})
		})
	}
	if w.Broker.embedded != nil {
		running.Go(func() { w.tendEmbedded(ctx) })
	}
	w.relay(ctx)
	running.Wait()
	w.handling.Lock() // Waits for handlers that asynq has lost track of.
	defer w.handling.Unlock()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = w.Store.ReportWorker(last, w.Status(last), 0) // Otherwise the entry lapses by itself.
	return nil
}

// Report stores the worker's status.
func (w *Worker) Report(ctx context.Context) error {
	return w.Store.ReportWorker(ctx, w.Status(ctx), 3*reportInterval)
}

func (w *Worker) deliver(ctx context.Context, payload []byte) {
	w.handling.RLock()
	defer w.handling.RUnlock()
	w.delivered.Add(1)
	var job store.Job
	err := json.Unmarshal(payload, &job)
	if err == nil {
		err = w.work(ctx, job)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrNotDue) && !errors.Is(err, store.ErrLeaseLost) {
		slog.Error("a job failed", "kind", job.Kind, job.SubjectKind(), job.Subject, "error", err)
	}
}

func (w *Worker) work(ctx context.Context, job store.Job) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	defer w.occupy(job)()
	revoked := w.Store.Hub.Watch(job.RevocationTopic(), 0)
	defer revoked.Stop()
	lease, err := w.Store.Claim(ctx, job, w.LeaseTerm)
	if err != nil {
		return err
	}
	held, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	// Renewing and releasing outlive a shutdown, so that handing over costs the task no retry.
	afterwards, stopRenewing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopRenewing()
	go func() { lose(w.keep(afterwards, lease, revoked.Changed)) }()

	again, err := w.Handlers[job.Kind](held, lease)
	if err != nil && ctx.Err() != nil && job.Kind != store.SessionJob {
		again = time.Millisecond
		err = nil
	}
	if err != nil {
		return err
	}
	return lease.Release(afterwards, again)
}

// keep renews a lease until ctx ends or the lease is lost. An unreachable database loses it too,
// once another worker could have it.
func (w *Worker) keep(ctx context.Context, lease *store.Lease, revoked <-chan struct{}) error {
	gap := w.LeaseTerm / 5
	if w.Broker.embedded == nil { // Within one process no notice is lost.
		gap = min(gap, maxRenewalGap)
	}
	for expiry := time.Now().Add(w.LeaseTerm); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Until(time.Now().Truncate(gap).Add(gap))): // In step with the other leases, to share a commit.
		case <-revoked:
		}
		asked := time.Now()
		renewing, cancel := context.WithTimeout(ctx, w.LeaseTerm)
		err := lease.Renew(renewing, w.LeaseTerm)
		cancel()
		if err == nil {
			expiry = asked.Add(w.LeaseTerm)
		} else if errors.Is(err, store.ErrLeaseLost) || time.Now().After(expiry) {
			return store.ErrLeaseLost
		}
	}
}

// brokerLog sends asynq's warnings to the process's log.
type brokerLog struct{}

func (brokerLog) Debug(...any)        {}
func (brokerLog) Info(...any)         {}
func (brokerLog) Warn(args ...any)    { slog.Warn("queue: " + fmt.Sprint(args...)) }
func (l brokerLog) Error(args ...any) { l.Warn(args...) }
func (l brokerLog) Fatal(args ...any) { l.Warn(args...) }
