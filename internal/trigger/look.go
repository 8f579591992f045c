package trigger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
)

// listingLag is how long GitHub's list of an issue's events may be behind the issue.
const listingLag = 2 * time.Minute

// look is one reading of an issue or a pull request.
type look struct {
	reconciler *Reconciler
	store.Place
	repo   store.Repository
	client *github.Client
	selves []github.User
	clean  func(string) string
	// since is when the repository was enabled.
	since time.Time

	issue    github.Issue
	pull     github.PullRequest
	timeline []happening
	onDiff   []github.ReviewComment
	// lagging means that the events do not explain the issue's assignees and labels.
	lagging bool

	writers           map[int64]bool
	copilotAssignable *bool
}

// Look deals with whatever has happened in a place and has not been dealt with. It is safe to repeat.
func (r *Reconciler) Look(ctx context.Context, at store.Place) error {
	repo, err := r.Settings.RepositoryOrNew(ctx, at.Repo)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	l := &look{reconciler: r, Place: at, repo: repo, writers: map[int64]bool{}}
	since, refusal, err := r.enabledSince(ctx, repo)
	if err != nil {
		return err
	}
	if refusal != "" {
		l.ignore(refusal)
		return nil
	}
	l.since = since
	if err := l.read(ctx); err != nil {
		return err
	}
	if l.issue.IsPullRequest && l.issue.Open {
		if err := l.revive(ctx, store.TaskFilter{PullRequest: l.Number}); err != nil {
			return err
		}
	}
	// Receipts are sent even so, for what was dealt with before a failure.
	if err := errors.Join(l.catchUp(ctx), l.sendReceipts(ctx)); err != nil {
		return err
	}
	if l.lagging && time.Since(l.issue.UpdatedAt) < listingLag {
		return errors.New("GitHub does not list the newest assignment or label yet")
	}
	if l.issue.IsPullRequest && !l.issue.Open {
		// The task's own watch ends it, but asks only hourly once it has rested.
		return syncTasks(ctx, r.Store, store.TaskFilter{Repo: at.Repo, PullRequest: at.Number})
	}
	return nil
}

func (l *look) read(ctx context.Context) (err error) {
	l.client, err = l.reconciler.Settings.GitHubClient(ctx)
	if err != nil {
		return err
	}
	l.selves, err = l.client.Selves(ctx)
	if err != nil {
		return err
	}
	l.issue, err = l.client.Issue(ctx, l.Repo, l.Number)
	if err != nil {
		return err
	}
	return l.readTimeline(ctx)
}

// catchUp stops at the first failure, so that nothing overtakes what came before it.
func (l *look) catchUp(ctx context.Context) error {
	handled, err := l.reconciler.Store.HandledTriggers(ctx, l.Place)
	pending := slices.DeleteFunc(slices.Clone(l.timeline), func(h happening) bool {
		_, done := handled[h.key]
		return done || h.at.Before(l.since) || h.kind != withdrawn && !l.isPerson(h.by)
	})
	if err != nil || len(pending) == 0 {
		return err
	}
	l.clean, err = l.reconciler.Tasks.Cleaner(ctx, l.repo)
	if err != nil {
		return err
	}
	// Its state is read after the timeline, so that nothing is judged by an older one.
	decide := l.decideOnIssue
	if l.issue.IsPullRequest {
		decide = l.decideOnPullRequest
		l.pull, err = l.client.PullRequest(ctx, l.Repo, l.Number)
	} else if l.issue, err = l.client.Issue(ctx, l.Repo, l.Number); l.issue.HasKey() && l.isOurLogin(l.issue.Author.Login) {
		decide = l.decideOnReport
	}
	if err != nil {
		return err
	}
	for _, h := range pending {
		// What causes nothing is stored too, so that no later edit, setting or permission revives it.
		outcome, err := decide(ctx, h)
		if err == nil {
			err = l.reconciler.Store.HandleTrigger(audit.By(ctx, audit.Actor{Name: h.by.Login, Via: audit.ViaGitHub}),
				l.Place, h.key, outcome)
		}
		if err != nil {
			return fmt.Errorf("dealing with %s: %w", h.key, err)
		}
	}
	return nil
}

// sendReceipts comes after the effects, so that a failing reaction holds up no task.
func (l *look) sendReceipts(ctx context.Context) error {
	handled, err := l.reconciler.Store.HandledTriggers(ctx, l.Place)
	if err != nil {
		return err
	}
	for key, receipt := range handled {
		switch {
		case receipt == nil:
			continue
		case receipt.Reply != "":
			err = l.client.EnsureComment(ctx, l.Repo, l.Number, "declined/"+key, receipt.Reply)
		case receipt.Comment != 0:
			err = l.client.EnsureCommentEyes(ctx, l.Repo, receipt.Comment, receipt.OnDiff)
		default:
			err = l.client.EnsureEyes(ctx, l.Repo, l.Number)
		}
		if err != nil {
			if cause := fault.Of(err); cause.Kind != fault.Deterministic || cause.Widespread {
				return err
			}
			slog.Warn("answering a trigger failed", "repo", l.Repo, "number", l.Number, "error",
				err) // It was deleted or locked.
		}
		if err := l.reconciler.Store.ClearReceipt(ctx, l.Place, key); err != nil {
			return err
		}
	}
	return nil
}

func (l *look) ignore(reason string) store.Outcome {
	slog.Info("ignored on GitHub", "repo", l.Repo, "number", l.Number, "reason", reason)
	return store.Outcome{}
}
