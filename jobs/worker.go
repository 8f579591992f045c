package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hibiken/asynq"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/store"
)

const (
	// brokerPoll is how often an idle worker asks the broker for a job. asynq's default is a second.
	brokerPoll       = 100 * time.Millisecond
	quickConcurrency = 16
	reportInterval   = 10 * time.Second
	// maxRenewalGap is the longest time between lease renewals with a real Redis. A failed renewal is how a worker
	// learns that its task was stopped if the notice was lost.
	maxRenewalGap = time.Second
	// shutdownGrace is how long handlers get to hand their tasks over.
	shutdownGrace = 25 * time.Second
)

// Handler runs a job until it is done or ctx ends. It returns how soon the job should run again, or 0 for never. After
// an error the lease is left to expire, and the sweeper then schedules the job again.
type Handler func(ctx context.Context, lease *store.Lease) (again time.Duration, err error)

// Worker runs jobs, and does its share of relaying and sweeping.
type Worker struct {
	Store    *store.Store
	Broker   *Broker
	Handlers map[store.JobKind]Handler
	// Concurrency is the most sessions at once.
	Concurrency int
	// Crowded, if set, reports that the machine lacks the resources for one more session than it is running.
	Crowded func(running int) bool
	Caps    store.Caps
	// LeaseTerm is how long a worker may be silent before its jobs are taken back.
	LeaseTerm time.Duration
	// Retention is how long the checkpoints of a merged or closed task are kept. Zero keeps them forever.
	Retention time.Duration
	// PruneMirrors, if set, deletes from this worker's mirrors what no task needs.
	PruneMirrors func(context.Context, time.Time) error
	// Status describes the worker for the web pages.
	Status func(context.Context) store.Worker

	// handling is read-locked by each running handler.
	handling sync.RWMutex
	// occupied counts the sessions that have been delivered here and have not ended.
	occupied atomic.Int64
}

// Run works until ctx ends or the broker closes, and then until its handlers have returned.
func (w *Worker) Run(ctx context.Context) error {
	w.Broker.inUse.RLock()
	defer w.Broker.inUse.RUnlock()
	ctx, stop := context.WithCancel(ctx)
	defer context.AfterFunc(w.Broker.open, stop)()
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	for _, pool := range w.pools(ctx) {
		server := asynq.NewServerFromRedisClient(w.Broker.client, asynq.Config{
			Queues:                   pool.queues,
			Concurrency:              pool.concurrency,
			TaskCheckInterval:        pool.poll,
			ShutdownTimeout:          shutdownGrace,
			DelayedTaskCheckInterval: time.Hour,
			Logger:                   brokerLog{},
			LogLevel:                 asynq.WarnLevel,
		})
		// The handler ignores asynq's context. That context ends when Redis loses the delivery, but the job must go on
		// for as long as it holds its lease.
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
		running.Go(func() { every(ctx, time.Hour, "freeing disk space", w.freeSpace) })
	}
	if w.Broker.embedded != nil {
		running.Go(func() { w.Broker.expireEmbeddedKeys(ctx) })
	}
	w.relay(ctx)
	running.Wait()
	w.handling.Lock() // Waits for handlers that asynq has lost track of.
	defer w.handling.Unlock()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = w.Store.ReportWorker(last, w.Status(last), 0) // If this fails, the worker's entry expires anyway.
	w.Broker.deleteQueue(privateQueue(w.Status(last)))
	return nil
}

// pool describes one asynq server. queues maps each queue's name to its priority.
type pool struct {
	queues      map[string]int
	concurrency int
	poll        time.Duration
}

func (w *Worker) pools(ctx context.Context) []pool {
	sessionQueues := map[string]int{sessionQueue: 1}
	self := w.Status(ctx)
	if len(self.Labels) > 0 {
		sessionQueues[labelledQueue(self)] = 2
	}
	if w.Broker.embedded == nil {
		sessionQueues[privateQueue(self)] = 4
	}
	return []pool{
		{queues: sessionQueues, concurrency: w.Concurrency, poll: brokerPoll},
		{queues: map[string]int{quickQueue: 1}, concurrency: quickConcurrency, poll: brokerPoll},
		{queues: map[string]int{noticeQueue: 1}, concurrency: quickConcurrency, poll: time.Second},
	}
}

// Report stores the worker's status.
func (w *Worker) Report(ctx context.Context) error {
	return w.Store.ReportWorker(ctx, w.Status(ctx), 3*reportInterval)
}

// deliver runs the job that asynq delivered, and logs a failure or a panic.
func (w *Worker) deliver(ctx context.Context, payload []byte) {
	w.handling.RLock()
	defer w.handling.RUnlock()
	var job store.Job
	if err := json.Unmarshal(payload, &job); err != nil {
		slog.Error("decoding a delivery failed", "error", err)
		return
	}
	err := fault.CatchPanic(func() error { return w.work(ctx, job) })
	expected := ctx.Err() != nil || errors.Is(err, store.ErrNotDue) || errors.Is(err, store.ErrLeaseLost)
	if err != nil && !expected {
		slog.Error("a job failed", "kind", job.Kind, job.SubjectKind(), job.Subject, "error", err)
	}
}

// work claims the job's lease, runs its handler while renewing the lease, and releases it.
func (w *Worker) work(ctx context.Context, job store.Job) error {
	defer w.occupy(job)()
	revoked := w.Store.Hub.Watch(job.RevocationTopic(), 0)
	defer revoked.Stop()
	lease, err := w.Store.Claim(ctx, job, w.LeaseTerm)
	if err != nil {
		return err
	}
	handlerCtx, cancelHandler := context.WithCancelCause(ctx)
	defer cancelHandler(nil)
	// Renewing and releasing continue during a shutdown. Otherwise the lease would expire, which counts against the
	// task's retries.
	leaseCtx, stopRenewing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopRenewing()
	go func() {
		cancelHandler(fault.CatchPanic(func() error { return w.keepRenewing(leaseCtx, lease, revoked.Changed) }))
		if job.Kind == store.SessionJob {
			w.renewAfterStop(leaseCtx, lease)
		}
	}()

	again, err := w.Handlers[job.Kind](handlerCtx, lease)
	if err != nil && ctx.Err() != nil && job.Kind != store.SessionJob {
		// The shutdown interrupted the job. Release it now, so that another worker need not wait for it to expire.
		again = time.Millisecond
		err = nil
	}
	if err != nil {
		return err
	}
	err = lease.Release(leaseCtx, again)
	if errors.Is(err, store.ErrLeaseLost) && job.Kind == store.SessionJob {
		// The stop may have come after the session's own last write. The task need not wait for this worker.
		return lease.FinishWrites(leaseCtx)
	}
	return err
}

// keepRenewing renews a lease until ctx ends, or returns ErrLeaseLost. If the database is unreachable, the lease counts
// as lost once its term has passed, because another worker may then have the job.
func (w *Worker) keepRenewing(ctx context.Context, lease *store.Lease, revoked <-chan struct{}) error {
	gap := w.LeaseTerm / 5
	if w.Broker.embedded == nil { // Within one process no notice is lost.
		gap = min(gap, maxRenewalGap)
	}
	for expiry := time.Now().Add(w.LeaseTerm); ; {
		// All leases renew at the same multiples of gap, so that their writes share a commit.
		nextRenewal := time.Now().Truncate(gap).Add(gap)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Until(nextRenewal)):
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

// renewAfterStop makes a stopped task wait for its session, which may still be saving files. It returns when ctx ends,
// or when the session may write nothing more.
func (w *Worker) renewAfterStop(ctx context.Context, lease *store.Lease) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if ctx.Err() != nil {
		return
	}
	every(ctx, w.LeaseTerm/5, "renewing a stopped session", func(ctx context.Context) error {
		err := lease.RenewAfterStop(ctx, w.LeaseTerm)
		if errors.Is(err, store.ErrLeaseLost) {
			stop()
		}
		return err
	})
}

// brokerLog sends asynq's warnings to the process's log.
type brokerLog struct{}

func (brokerLog) Debug(...any)        {}
func (brokerLog) Info(...any)         {}
func (brokerLog) Warn(args ...any)    { slog.Warn("queue: " + fmt.Sprint(args...)) }
func (l brokerLog) Error(args ...any) { l.Warn(args...) }
func (l brokerLog) Fatal(args ...any) { l.Warn(args...) }
