package trigger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/task"
)

// itemKind is the kind of a timelineItem.
type itemKind int

const (
	// opened is the opening of the issue. Its description can contain a mention.
	opened itemKind = iota
	commented
	reviewed
	// handedOver is an assignment to the machine user, or the adding of the trigger label.
	handedOver
	// withdrawn is the removal of that assignee or label, or the closing of the issue.
	withdrawn
)

// method is how the agent was asked. A withdrawal cancels only requests that used the same method, except that closing
// the issue cancels all of them.
type method int

const (
	byMention method = iota
	byAssignment
	byLabel
	byAnyMethod
)

// timelineItem is one thing that someone did in an issue or a pull request.
type timelineItem struct {
	kind itemKind
	// key is unique within the issue. It is stored once the item has been handled.
	key  string
	id   int64
	by   github.User
	at   time.Time
	body string
	// method is set for handedOver and withdrawn. Other items can ask only byMention.
	method method
	// These are set only for a review.
	requestsChanges bool
	onDiff          []github.ReviewComment
}

// compare orders items by time, and by ID within one second.
func (item timelineItem) compare(other timelineItem) int {
	return cmp.Or(item.at.Compare(other.at), cmp.Compare(item.id, other.id))
}

// readTimeline loads the timeline, oldest item first.
func (s *issueSync) readTimeline(ctx context.Context) error {
	s.timeline = []timelineItem{
		{kind: opened, key: "opened", by: s.issue.Author, at: s.issue.CreatedAt, body: s.issue.Body},
	}
	read := s.readEvents
	if s.issue.IsPullRequest {
		read = s.readReviews
	}
	if err := read(ctx); err != nil {
		return err
	}
	comments, err := s.client.IssueComments(ctx, s.ref.Repo, s.ref.Number)
	for _, c := range comments {
		s.timeline = append(s.timeline, timelineItem{
			kind: commented, key: fmt.Sprint("comment/", c.ID), id: c.ID, by: c.Author, at: c.CreatedAt, body: c.Body,
		})
	}
	slices.SortStableFunc(s.timeline, timelineItem.compare)
	return err
}

// readEvents adds the issue's events that hand it to the agent or withdraw it.
func (s *issueSync) readEvents(ctx context.Context) error {
	events, err := s.client.IssueEvents(ctx, s.ref.Repo, s.ref.Number)
	var assigned, labeled bool
	for _, e := range events {
		item := timelineItem{
			kind:   withdrawn,
			key:    fmt.Sprint("event/", e.ID),
			id:     e.ID,
			by:     e.By,
			at:     e.At,
			method: byAnyMethod,
		}
		switch {
		case strings.HasSuffix(e.Kind, "assigned") && s.isOurLogin(e.Subject):
			assigned = e.Kind == "assigned"
			item.method = byAssignment
		case strings.HasSuffix(e.Kind, "labeled") && s.isOurLabel(e.Subject):
			item.method = byLabel
			labeled = e.Kind == "labeled"
			if e.At.Before(s.repo.Triggers.LabelSince.Truncate(time.Second)) {
				continue
			}
		case e.Kind != "closed":
			continue
		}
		if e.Kind == "assigned" || e.Kind == "labeled" {
			item.kind = handedOver
		}
		s.timeline = append(s.timeline, item)
	}
	s.lagging = assigned != slices.ContainsFunc(s.issue.Assignees, s.isOurLogin) ||
		labeled != slices.ContainsFunc(s.issue.Labels, s.isOurLabel)
	return err
}

// readReviews adds an item for each review. That covers every comment on the diff, since GitHub puts even a single one
// in a review.
func (s *issueSync) readReviews(ctx context.Context) error {
	reviews, err := s.client.Reviews(ctx, s.ref.Repo, s.ref.Number)
	if err != nil || len(reviews) == 0 {
		return err
	}
	if err := s.takeReviews(ctx, reviews); err != nil {
		return err
	}
	s.onDiff, err = s.client.ReviewComments(ctx, s.ref.Repo, s.ref.Number)
	if err != nil {
		return err
	}
	if err := s.takeThreads(ctx); err != nil {
		return err
	}
	for _, v := range slices.DeleteFunc(reviews, review.WasDelivered) {
		item := timelineItem{
			kind:            reviewed,
			key:             fmt.Sprint("review/", v.ID),
			id:              v.ID,
			by:              v.Author,
			at:              v.At,
			body:            v.Body,
			requestsChanges: v.State == "changes_requested",
			onDiff: slices.DeleteFunc(slices.Clone(s.onDiff),
				func(c github.ReviewComment) bool { return c.ReviewID != v.ID }),
		}
		// An empty review is left for a later sync, in case GitHub does not list its comments yet.
		if item.body != "" || len(item.onDiff) > 0 {
			s.timeline = append(s.timeline, item)
		}
	}
	return nil
}

func (s *issueSync) isOurLogin(login string) bool {
	return slices.ContainsFunc(s.selves, func(self github.User) bool { return strings.EqualFold(self.Login, login) })
}

func (s *issueSync) isOurLabel(label string) bool {
	return label != "" && strings.EqualFold(label, s.repo.Triggers.Label())
}

// withdrawnAfter reports whether a later item of the timeline withdraws a request.
func (s *issueSync) withdrawnAfter(request timelineItem) bool {
	return slices.ContainsFunc(s.timeline, func(item timelineItem) bool {
		coversRequest := item.method == request.method || item.method == byAnyMethod
		return item.kind == withdrawn && item.compare(request) > 0 && coversRequest
	})
}

// stillWanted reports whether a writer made a request before a withdrawal, and has not had it withdrawn. For example,
// the issue is still assigned to the agent after its label was removed.
func (s *issueSync) stillWanted(ctx context.Context, t task.Task, withdrawal timelineItem) (bool, error) {
	started := false // Mentions from before the task's own trigger were for other tasks.
	for _, item := range s.timeline {
		started = started || strings.HasSuffix(t.Trigger, "/"+item.key)
		applies := item.kind != withdrawn && item.compare(withdrawal) <= 0 && !item.at.Before(s.since)
		forOtherTask := item.method == byMention && !started
		if !applies || forOtherTask || s.withdrawnAfter(item) {
			continue
		}
		if asks, err := s.isRequest(ctx, item, item.kind == handedOver); err != nil || asks {
			return asks, err
		}
	}
	return false, nil
}
