package review

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// openPull is a task's pull request that GitHub has just reported as open.
type openPull struct {
	github.PullRequest
	client *github.Client
	repo   string
}

// pullOf reads a task's pull request from GitHub. It refuses one that is no longer open.
func (s *Service) pullOf(ctx context.Context, t task.Task) (p openPull, err error) {
	p.repo = t.Repo
	p.client, err = s.Settings.GitHubClient(ctx)
	if err != nil {
		return p, refuse.Because("", err)
	}
	p.PullRequest, err = p.client.PullRequest(ctx, t.Repo, t.PullRequest.Number)
	if err != nil {
		return p, p.explain(err)
	}
	if p.Open {
		return p, nil
	}
	return p, refuseAndSync(ctx, s.Store, t, errEnded)
}

var errEnded = refuse.Conflict("This task's pull request has been merged or closed on GitHub. " +
	"Reload the task in a moment.")

// refuseAndSync returns the refusal, after asking for the task to be brought up to date with its pull request.
func refuseAndSync(ctx context.Context, db *store.Store, t task.Task, refusal error) error {
	if err := db.SyncSoon(ctx, t.ID); err != nil {
		return err
	}
	return refusal
}

// openPullOf is like pullOf, but also refuses a pull request that has changed since Handoff showed it.
func (s *Service) openPullOf(ctx context.Context, t task.Task) (openPull, error) {
	p, err := s.pullOf(ctx, t)
	switch {
	case err != nil:
		return p, err
	case p.HeadSHA != t.PushedSHA:
		return p, refuseAndSync(ctx, s.Store, t, branchMoved(t, p.HeadSHA))
	case p.BaseRef != t.BaseRef:
		return p, refuseAndSync(ctx, s.Store, t, refuse.Conflict("This task's pull request now goes into %s, "+
			"and Handoff has shown its changes to %s. Reload the task in a moment.", p.BaseRef, t.BaseRef))
	}
	return p, nil
}

func branchMoved(t task.Task, tip string) error {
	return refuse.Conflict("This task's branch has changed: someone pushed %s to %s, which Handoff has not shown you. "+
		"Send the agent a message to have it take that up, then review again.", task.Short(tip), t.HeadRef)
}

// explain turns an error from GitHub into a refusal that the person can read. It returns other errors unchanged.
func (p openPull) explain(err error) error {
	if errors.Is(err, github.ErrHeadMoved) {
		return refuse.Conflict("This task's pull request is no longer at %s, so nothing was merged. "+
			"Look at what has changed, then try again.", task.Short(p.HeadSHA))
	}
	if _, known := errors.AsType[*fault.Fault](err); known {
		return refuse.Because("", err)
	}
	return err
}

// TakeReviews updates a task's approvals and requests for changes from its pull request's reviews. Only the reviews of
// writers count, so isWriter must be false for Handoff's own accounts.
func (s *Service) TakeReviews(
	ctx context.Context, t task.Task, reviews []github.Review,
	isWriter func(context.Context, github.User) (bool, error),
) (task.Task, error) {
	repo, err := s.Repositories.Repository(ctx, t.Repo)
	if err != nil {
		return t, err
	}
	mask, err := s.Settings.Masker(ctx, repo)
	if err != nil {
		return t, err
	}
	var read task.ReviewsRead
	for _, review := range reviews {
		read.Newest = max(read.Newest, review.ID)
		writer, err := isWriter(ctx, review.Author)
		if err != nil {
			return t, err
		}
		by := task.Person{ID: review.Author.ID, Login: review.Author.Login, Name: review.Author.Login}
		// A request for changes outlasts its author's access, so that removing a reviewer does not overrule them.
		if !writer && (review.State == "approved" || !t.HasChangeRequestBy(by)) {
			continue
		}
		if repo.SoloReview || !t.RequestedBy(by) {
			read.Times = append(read.Times, review.At)
		}
		// A reply in a thread is a review too, but it does not mean that its author has read the commit.
		if (review.State != "commented" || review.Body != "") && !WasDelivered(review) {
			read.Last = slices.DeleteFunc(read.Last, func(last task.LastReview) bool { return last.By.Is(by) })
			read.Last = append(read.Last, task.LastReview{By: by, Commit: review.CommitSHA, At: review.At})
		}
		switch review.State {
		case "approved":
			read.Approve(task.Approval{By: by, Commit: review.CommitSHA, At: review.At, ReviewID: review.ID})
		case "changes_requested":
			request := task.ChangeRequest{By: by, Commit: review.CommitSHA, At: review.At, ReviewID: review.ID}
			read.RequestChanges(request.Saying(mask(strings.TrimSuffix(review.Body, deliveredMark))))
		case "dismissed":
			read.Forget(by)
		}
	}
	// The audit log attributes this to Handoff, not to the person whose request led to it.
	next, err := s.Store.Apply(audit.By(ctx, audit.Handoff), t.ID, read)
	if errors.Is(err, task.ErrStale) {
		return next, nil
	}
	return next, err
}

// readReviews fetches the reviews just before a merge, since an approval may just have been given or dismissed.
func (s *Service) readReviews(ctx context.Context, t task.Task, p openPull) (task.Task, error) {
	reviews, err := p.client.Reviews(ctx, t.Repo, p.Number)
	if err != nil {
		return t, p.explain(err)
	}
	selves, err := p.client.Selves(ctx)
	if err != nil {
		return t, p.explain(err)
	}
	t, err = s.TakeReviews(ctx, t, reviews, func(ctx context.Context, user github.User) (bool, error) {
		if user.Bot || slices.ContainsFunc(selves, func(self github.User) bool { return self.ID == user.ID }) {
			return false, nil
		}
		permission, err := p.client.PermissionOf(ctx, p.repo, user)
		return permission.CanWrite(), err
	})
	return t, p.explain(err)
}
