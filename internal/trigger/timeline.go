package trigger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/task"
)

type kind int

const (
	// opened is the description, which can hold a mention.
	opened kind = iota
	commented
	reviewed
	// handedOver is an assignment to the machine user, or the label.
	handedOver
	// withdrawn undoes either, or closes the issue.
	withdrawn
)

// means is a way of asking. A withdrawal undoes only its own, but closing the issue undoes all.
type means int

const (
	byMention means = iota
	byAssignment
	byLabel
	byAnyMeans
)

// happening is one thing that was done in an issue or a pull request.
type happening struct {
	kind kind
	// key is unique within its place.
	key  string
	id   int64
	by   github.User
	at   time.Time
	body string
	// means is what a handing over or a withdrawal is about.
	means means
	// A review has these too.
	requestsChanges bool
	onDiff          []github.ReviewComment
}

func (h happening) compare(other happening) int {
	return cmp.Or(h.at.Compare(other.at), cmp.Compare(h.id, other.id))
}

// readTimeline fills in all that has happened, oldest first.
func (l *look) readTimeline(ctx context.Context) error {
	l.timeline = []happening{
		{kind: opened, key: "opened", by: l.issue.Author, at: l.issue.CreatedAt, body: l.issue.Body},
	}
	read := l.readEvents
	if l.issue.IsPullRequest {
		read = l.readReviews
	}
	if err := read(ctx); err != nil {
		return err
	}
	comments, err := l.client.IssueComments(ctx, l.Repo, l.Number)
	for _, c := range comments {
		l.timeline = append(l.timeline, happening{
			kind: commented, key: fmt.Sprint("comment/", c.ID), id: c.ID, by: c.Author, at: c.CreatedAt, body: c.Body,
		})
	}
	slices.SortStableFunc(l.timeline, happening.compare)
	return err
}

func (l *look) readEvents(ctx context.Context) error {
	events, err := l.client.IssueEvents(ctx, l.Repo, l.Number)
	var assigned, labeled bool
	for _, e := range events {
		h := happening{
			kind:  withdrawn,
			key:   fmt.Sprint("event/", e.ID),
			id:    e.ID,
			by:    e.By,
			at:    e.At,
			means: byAnyMeans,
		}
		switch {
		case strings.HasSuffix(e.Kind, "assigned") && l.isOurLogin(e.Subject):
			assigned = e.Kind == "assigned"
			h.means = byAssignment
		case strings.HasSuffix(e.Kind, "labeled") && l.isOurLabel(e.Subject):
			h.means = byLabel
			labeled = e.Kind == "labeled"
			if e.At.Before(l.repo.Triggers.LabelSince.Truncate(time.Second)) {
				continue
			}
		case e.Kind != "closed":
			continue
		}
		if e.Kind == "assigned" || e.Kind == "labeled" {
			h.kind = handedOver
		}
		l.timeline = append(l.timeline, h)
	}
	l.lagging = assigned != slices.ContainsFunc(l.issue.Assignees, l.isOurLogin) ||
		labeled != slices.ContainsFunc(l.issue.Labels, l.isOurLabel)
	return err
}

// readReviews takes each review as one thing. GitHub puts even a lone comment on the diff in a review.
func (l *look) readReviews(ctx context.Context) error {
	reviews, err := l.client.Reviews(ctx, l.Repo, l.Number)
	if err != nil || len(reviews) == 0 {
		return err
	}
	if err := l.takeReviews(ctx, reviews); err != nil {
		return err
	}
	l.onDiff, err = l.client.ReviewComments(ctx, l.Repo, l.Number)
	if err != nil {
		return err
	}
	for _, v := range reviews {
		h := happening{
			kind:            reviewed,
			key:             fmt.Sprint("review/", v.ID),
			id:              v.ID,
			by:              v.Author,
			at:              v.At,
			body:            v.Body,
			requestsChanges: v.State == "changes_requested",
			onDiff: slices.DeleteFunc(slices.Clone(l.onDiff),
				func(c github.ReviewComment) bool { return c.ReviewID != v.ID }),
		}
		// An empty one is left for a later look, in case its comments are not listed yet.
		if h.body != "" || len(h.onDiff) > 0 {
			l.timeline = append(l.timeline, h)
		}
	}
	return nil
}

func (l *look) isOurLogin(login string) bool {
	return slices.ContainsFunc(l.selves, func(self github.User) bool { return strings.EqualFold(self.Login, login) })
}

func (l *look) isOurLabel(label string) bool {
	return label != "" && strings.EqualFold(label, l.repo.Triggers.Label())
}

// withdrawnAfter reports whether a request was taken back before Handoff saw it.
func (l *look) withdrawnAfter(request happening) bool {
	return slices.ContainsFunc(l.timeline, func(h happening) bool {
		return h.kind == withdrawn && h.compare(request) > 0 && (h.means == request.means || h.means == byAnyMeans)
	})
}

// stillWanted reports whether a writer's request from before a withdrawal stands in spite of it.
func (l *look) stillWanted(ctx context.Context, t task.Task, withdrawal happening) (bool, error) {
	started := false // Mentions from before the task's own trigger were for other tasks.
	for _, h := range l.timeline {
		started = started || strings.HasSuffix(t.Trigger, "/"+h.key)
		if h.kind == withdrawn || h.compare(withdrawal) > 0 || h.at.Before(l.since) || l.withdrawnAfter(h) ||
			h.means == byMention && !started {
			continue
		}
		if asks, err := l.isRequest(ctx, h, h.kind == handedOver); err != nil || asks {
			return asks, err
		}
	}
	return false, nil
}
