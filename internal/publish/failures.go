package publish

import (
	"context"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// blocksReview reports whether the task cannot reach review without the publication.
func blocksReview(t task.Task, kind task.Publish) bool {
	return kind == task.Push || kind == task.PullRequest && !t.PullRequest.Exists()
}

// asksForHelp reports whether the publication is the issue of a task that still needs a human.
func asksForHelp(t task.Task, kind task.Publish) bool {
	return kind == task.NeedsHumanIssue && t.Phase == task.NeedsHuman
}

// isEssential reports whether the publication must be tried for as long as an outage lasts.
func isEssential(t task.Task, kind task.Publish) bool {
	return blocksReview(t, kind) && !t.Phase.Over() || asksForHelp(t, kind)
}

// waitOutOutage postpones a publication that an outage kept from the remote.
func (p *Publisher) waitOutOutage(
	ctx context.Context, lease *store.Lease, t task.Task, publication store.Publication, failure error,
) error {
	if blocksReview(t, publication.Kind) {
		if err := p.delayDelivery(ctx, lease, t, failure); err != nil {
			return err
		}
	}
	wait := task.OutageBackoff(p.Settings.Env.RetryBackoff, publication.Age())
	return lease.PostponePublication(ctx, publication, max(wait, fault.Of(failure).RetryAfter))
}

// delayDelivery shows on the task that it waits for an outage to end. Past the deadline, the task escalates.
func (p *Publisher) delayDelivery(ctx context.Context, lease *store.Lease, t task.Task, failure error) error {
	progress := store.Progress{Fact: task.DeliveryDelayed{Err: failure, Deadline: p.Settings.Env.OutageDeadline}}
	if t.Delay == nil {
		warning := event.SessionWarning{WarningType: "outage", Message: "Waiting out an outage: " + failure.Error()}
		progress.Events = []event.Event{event.New(warning)}
	}
	_, err := lease.Save(ctx, progress)
	return unlessStale(err)
}

// resumeDelivery tells a task that waits for an outage to end that it has.
func resumeDelivery(ctx context.Context, lease *store.Lease, t task.Task) error {
	if t.Delay == nil && !t.WaitsUntil(task.WorkIsPublished) {
		return nil
	}
	return unlessStale(announce(ctx, lease, task.DeliveryResumed{}, "outage", "The outage is over."))
}

// retryOrGiveUp handles a publication's failure that is not waited out as an outage.
func (p *Publisher) retryOrGiveUp(
	ctx context.Context, lease *store.Lease, t task.Task, publication store.Publication, failure error,
) error {
	cause := fault.Of(failure)
	wait := max(cause.RetryAfter, time.Second)
	if cause.Kind != fault.RateLimited {
		publication.Tries++
		wait = task.Backoff(p.Settings.Env.RetryBackoff, publication.Tries)
	}
	// Nobody may hear of an escalation without its issue, so that is tried until the refusal is lifted.
	final := !asksForHelp(t, publication.Kind) &&
		(cause.Kind == fault.Deterministic || publication.Age() > publicationDeadline)
	overBudget := cause.Kind == fault.Deterministic && publication.Tries == 1 ||
		cause.Kind == fault.Transient && publication.Tries == task.MaxOutages ||
		cause.Kind == fault.RateLimited && publication.Age()+wait > task.RateLimitDeadline
	if final || overBudget {
		if err := p.report(ctx, lease, t, publication.Kind, failure); err != nil {
			return err
		}
	}
	if final {
		return lease.DropPublication(ctx, publication)
	}
	// Even after the task has escalated, keep trying, so that the work arrives once the fault has passed.
	return lease.PostponePublication(ctx, publication, wait)
}

var activities = map[task.Publish]string{
	task.Acknowledge:          "comment on the issue",
	task.Reply:                "reply on GitHub",
	task.ReviewThreads:        "post the review threads",
	task.RequestReview:        "ask for reviews",
	task.SaveWork:             "commit the unfinished work",
	task.Push:                 "push the branch",
	task.PullRequest:          "open or update the pull request",
	task.NeedsHumanIssue:      "open or update the needs-human issue",
	task.CloseNeedsHumanIssue: "close the needs-human issue",
}

// report logs a failed publication, and escalates if the task cannot reach review without it.
func (p *Publisher) report(
	ctx context.Context, lease *store.Lease, t task.Task, kind task.Publish, failure error,
) error {
	problem := event.SessionError{
		ErrorType: "publish",
		Message:   "Could not " + activities[kind] + ": " + fault.Explain(failure),
	}
	if _, err := lease.Save(ctx, store.Progress{Events: []event.Event{event.New(problem)}}); err != nil {
		return err
	}
	if blocksReview(t, kind) {
		return apply(ctx, lease, task.DeliveryFailed{Err: failure})
	}
	return nil
}
