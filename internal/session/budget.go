package session

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Bounds on how often a task that waits for a budget or for the cap checks whether it may start.
const (
	minRecheckDelay = 15 * time.Second
	maxRecheckDelay = 15 * time.Minute
)

// errDeferred ends a session whose task has been told why it must wait.
var errDeferred = errors.New("the task may not start yet")

// meter enforces the budgets during one run. It reads them before each turn, since other tasks spend them too.
type meter struct {
	runner       *Runner
	taskID, repo string
	// evalID is set if the task also spends an eval's budget.
	evalID string

	prices atomic.Pointer[settings.Prices]
	// uncounted names a model that answered without reporting its token usage.
	uncounted atomic.Pointer[string]
	stop      atomic.Pointer[task.BudgetSpent]
}

// admit returns the meter for a run, or errDeferred if a budget or the cap on unreviewed pull requests makes it wait.
func (s *session) admit(ctx context.Context, model string) (*meter, error) {
	m := &meter{runner: s.runner, taskID: s.task.ID, repo: s.task.Repo, evalID: s.task.Trial.Run}
	ledger, price, err := m.read(ctx, model)
	if err != nil {
		return nil, err
	}
	if bar := ledger.Bar(m.repo, model, price); bar != nil {
		return nil, s.deferStart(ctx, bar.Waiting())
	}
	limit := ledger.Repository.Unreviewed
	if limit == 0 || s.task.Admission() != task.AwaitsAdmission {
		return m, nil
	}
	err = s.lease.Admit(ctx, limit)
	if errors.Is(err, store.ErrAtCap) {
		err = s.deferStart(ctx, task.CapReached(m.repo, limit))
	}
	return m, err
}

func (s *session) deferStart(ctx context.Context, reason string) error {
	if s.task.Reason == reason {
		return errDeferred
	}
	if err := s.save(ctx, store.Progress{Fact: task.Deferred{Reason: reason}}); err != nil {
		return err
	}
	return errDeferred
}

// recheckDelay is how long a deferred task sleeps. A new budget or a review wakes it sooner, so the recheck only has to
// catch a wake-up that was missed, which is likeliest at the start of the wait, and the new month.
func recheckDelay(waitingSince, now time.Time) time.Duration {
	delay := min(max(now.Sub(waitingSince), minRecheckDelay), maxRecheckDelay)
	year, month, _ := now.UTC().Date()
	nextMonth := time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)
	return min(delay, nextMonth.Sub(now))
}

func (m *meter) read(ctx context.Context, model string) (task.Ledger, *task.Price, error) {
	prices, err := m.runner.Settings.Prices(ctx)
	if err != nil {
		return task.Ledger{}, nil, err
	}
	m.prices.Store(&prices)
	ledger, err := m.runner.Store.Ledger(ctx, m.repo, time.Now())
	return ledger, prices.Of(model), err
}

func (m *meter) Cost(call event.Usage) *int64 {
	if call.Total() <= 0 {
		m.uncounted.Store(&call.Model)
	}
	if cost, known := m.prices.Load().Of(call.Model).Of(call); known {
		return new(int64(cost))
	}
	return nil
}

func (m *meter) Refusal(ctx context.Context, model string) (string, error) {
	if cause, err := m.refusalOfEval(ctx); cause != "" || err != nil {
		return cause, err
	}
	ledger, price, err := m.read(ctx, model)
	if err != nil || !ledger.Bounded() {
		return "", err
	}
	current, err := m.runner.Store.Task(ctx, m.taskID)
	if err != nil {
		return "", err
	}
	stop := ledger.Stop(current, model, price)
	if name := m.uncounted.Load(); stop == nil && name != nil && ledger.NeedsUsage() {
		stop = &task.BudgetSpent{
			Cause:  "A budget applies, and the model " + *name + " does not say how many tokens it uses.",
			Remedy: "its server reports usage or the budget is removed",
		}
	}
	if stop == nil {
		return "", nil
	}
	m.stop.CompareAndSwap(nil, stop)
	return stop.Cause, nil
}

func (m *meter) refusalOfEval(ctx context.Context) (string, error) {
	if m.evalID == "" {
		return "", nil
	}
	run, err := m.runner.Store.EvalRun(ctx, m.evalID)
	if err != nil || run.OverBudget() == "" {
		return "", err
	}
	m.stop.CompareAndSwap(nil, &task.BudgetSpent{Cause: run.OverBudget()})
	return run.OverBudget(), nil
}

// ending is the fact for a run that was cut short.
func (m *meter) ending(limit string) task.Fact {
	if stop := m.stop.Load(); stop != nil {
		return *stop
	}
	return task.LimitReached{Limit: limit}
}
