package trigger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/thread"
)

// listingLag is how long GitHub may take to list an event that has already changed the issue.
const listingLag = 2 * time.Minute

// issueSync reads one issue or pull request from GitHub, and handles what is new in it. It is used once.
type issueSync struct {
	reconciler *Reconciler
	ref        store.IssueRef
	repo       store.Repository
	client     *github.Client
	// selves are Handoff's own accounts: the App's bot and the machine user.
	selves []github.User
	// mask hides the repository's secrets.
	mask func(string) string
	// since is when the repository was enabled. Earlier items are ignored.
	since time.Time

	issue    github.Issue
	pull     github.PullRequest
	timeline []timelineItem
	// onDiff has all of a pull request's comments on the diff.
	onDiff []github.ReviewComment
	// threads are those of threadsTask, the task that has the pull request. That is nil if there is none.
	threads     thread.List
	threadsTask *task.Task
	// quoted is what the agent is to be given for the item that is being handled.
	quoted []quotedBody
	// lagging means that the listed events do not yet account for the issue's assignees and labels.
	lagging bool

	// writers, by user ID, and copilotAssignable cache GitHub's answers.
	writers           map[int64]bool
	copilotAssignable *bool
}

// SyncIssue handles everything in an issue or a pull request that has not been handled yet. It is safe to repeat.
func (r *Reconciler) SyncIssue(ctx context.Context, ref store.IssueRef) error {
	s := &issueSync{reconciler: r, ref: ref, writers: map[int64]bool{}}
	if enabled, err := s.loadRepository(ctx); err != nil || !enabled {
		return err
	}
	current, err := r.Identities.Resolve(ctx, ref.Repo)
	if err != nil {
		return err
	}
	if !strings.EqualFold(current.Name, ref.Repo) {
		return r.Store.SyncIssueSoon(ctx, store.IssueRef{Repo: current.Name, Number: ref.Number})
	}
	s.ref.GitHubID = current.GitHubID
	// The name may now stand for another repository than a moment ago, which has other settings.
	if enabled, err := s.loadRepository(ctx); err != nil || !enabled {
		return err
	}
	if err := s.read(ctx); err != nil {
		return err
	}
	if s.issue.IsPullRequest && s.issue.Open {
		if err := s.reopenTask(ctx, store.TaskFilter{PullRequest: s.ref.Number}); err != nil {
			return err
		}
	}
	// Acknowledgements are sent even if catchUp fails, for the items that it handled before the failure.
	if err := errors.Join(s.catchUp(ctx), s.sendAcknowledgements(ctx)); err != nil {
		return err
	}
	// This comes after the timeline, so that GraphQL's limit or failure delays no request.
	if s.threadsTask != nil && s.issue.Open {
		if err := r.takeResolutions(ctx, s.client, *s.threadsTask); err != nil {
			return err
		}
	}
	if s.lagging && time.Since(s.issue.UpdatedAt) < listingLag {
		return errors.New("GitHub does not list the newest assignment or label yet")
	}
	if s.issue.IsPullRequest && !s.issue.Open {
		// The task's sync job ends the task. For an idle task that job runs only hourly, so it is run now.
		return syncTasks(ctx, r.Store, store.TaskFilter{Repo: ref.Repo, PullRequest: ref.Number})
	}
	return nil
}

// loadRepository reads the repository's settings, and reports whether its triggers count.
func (s *issueSync) loadRepository(ctx context.Context) (enabled bool, err error) {
	s.repo, err = s.reconciler.Settings.RepositoryOrNew(ctx, s.ref.Repo)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	var refusal string
	s.since, refusal, err = s.reconciler.enabledSince(ctx, s.repo)
	if refusal != "" {
		s.ignore(refusal)
	}
	return refusal == "", err
}

// read loads the issue and its timeline from GitHub.
func (s *issueSync) read(ctx context.Context) (err error) {
	s.client, err = s.reconciler.Settings.GitHubClient(ctx)
	if err != nil {
		return err
	}
	s.selves, err = s.client.Selves(ctx)
	if err != nil {
		return err
	}
	s.issue, err = s.client.Issue(ctx, s.ref.Repo, s.ref.Number)
	if err != nil {
		return err
	}
	return s.readTimeline(ctx)
}

// catchUp handles the new items of the timeline in order. It stops at the first failure, so that a later item never
// takes effect before an earlier one.
func (s *issueSync) catchUp(ctx context.Context) error {
	handled, err := s.reconciler.Store.HandledTriggers(ctx, s.ref)
	if err != nil {
		return err
	}
	pending := slices.DeleteFunc(slices.Clone(s.timeline), func(item timelineItem) bool {
		_, done := handled[item.key]
		return done || item.at.Before(s.since) || item.kind != withdrawn && !s.isPerson(item.by)
	})
	if len(pending) == 0 {
		return nil
	}
	s.mask, err = s.reconciler.Settings.Masker(ctx, s.repo)
	if err != nil {
		return err
	}
	if err := s.readState(ctx); err != nil {
		return err
	}
	for _, item := range pending {
		if err := s.handle(ctx, item); err != nil {
			return fmt.Errorf("handling %s: %w", item.key, err)
		}
	}
	return nil
}

// readState reads the current state of the issue or the pull request. It runs after the timeline was read, so that no
// item is judged by a state that is older than the item.
func (s *issueSync) readState(ctx context.Context) (err error) {
	if s.issue.IsPullRequest {
		s.pull, err = s.client.SettledPullRequest(ctx, s.ref.Repo, s.ref.Number)
		return err
	}
	s.issue, err = s.client.Issue(ctx, s.ref.Repo, s.ref.Number)
	return err
}

// handle decides what an item causes, and stores that together with the item's key. An item that causes nothing is
// stored too, so that no later edit, setting or permission turns it into a trigger.
func (s *issueSync) handle(ctx context.Context, item timelineItem) error {
	decide := s.decideOnIssue
	switch {
	case s.issue.IsPullRequest:
		decide = s.decideOnPullRequest
	case s.issue.HasKey() && s.isOurLogin(s.issue.Author.Login):
		decide = s.decideOnReport
	}
	s.quoted = nil
	outcome, err := decide(ctx, item)
	if err != nil {
		return err
	}
	if outcome.Start != nil {
		taken, err := s.wasTakenByLostTask(ctx, item)
		if err != nil {
			return err
		}
		if taken {
			outcome = decline(lostTaskReply)
		}
	}
	if err := s.attachImages(ctx, &outcome); err != nil {
		return err
	}
	ctx = audit.By(ctx, audit.Actor{Name: item.by.Login, Via: audit.ViaGitHub})
	return s.reconciler.Store.HandleTrigger(ctx, s.ref, item.key, outcome)
}

// sendAcknowledgements posts the reactions and replies that are still owed. It runs after the effects are stored, so
// that a failing reaction delays no task.
func (s *issueSync) sendAcknowledgements(ctx context.Context) error {
	handled, err := s.reconciler.Store.HandledTriggers(ctx, s.ref)
	if err != nil {
		return err
	}
	for key, owed := range handled {
		switch {
		case owed == nil:
			continue
		case owed.Reply != "":
			err = s.client.EnsureComment(ctx, s.ref.Repo, s.ref.Number, "declined/"+key, owed.Reply)
		case owed.Comment != 0:
			err = s.client.EnsureCommentEyes(ctx, s.ref.Repo, owed.Comment, owed.OnDiff)
		default:
			err = s.client.EnsureEyes(ctx, s.ref.Repo, s.ref.Number)
		}
		if err != nil {
			if cause := fault.Of(err); cause.Kind != fault.Deterministic || cause.Widespread {
				return err
			}
			// The comment was deleted or the issue is locked, so trying again would not help.
			slog.Warn("answering a trigger failed", "repo", s.ref.Repo, "number", s.ref.Number, "error", err)
		}
		if err := s.reconciler.Store.ClearAcknowledgement(ctx, s.ref, key); err != nil {
			return err
		}
	}
	return nil
}

// ignore logs why an item causes nothing, and returns the empty outcome.
func (s *issueSync) ignore(reason string) store.Outcome {
	slog.Info("ignored on GitHub", "repo", s.ref.Repo, "number", s.ref.Number, "reason", reason)
	return store.Outcome{}
}
