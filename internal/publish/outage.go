package publish

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/publish/describe"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// outageKey marks the issue for every shared cause but a check that fails on the base.
const outageKey = "outage"

// sharedIssue remembers an issue that tasks share, so that it can be closed when no task refers to it any more.
type sharedIssue struct {
	// Open is set before the issue is created, so that it is still closed if GitHub's response is lost.
	Open   bool `json:"open"`
	Number int  `json:"number"`
	// Digest identifies what the issue was last given, so that a poll which finds nothing new does not call GitHub.
	Digest string `json:"digest,omitempty"`
}

// outageRecord is what Handoff remembers of a repository's shared causes. The embedded issue is that of outageKey.
type outageRecord struct {
	sharedIssue
	// Checks has the issues of the checks that fail on a base, and Trials the tasks that try a newer base, by key.
	Checks map[string]sharedIssue `json:"checks,omitempty"`
	Trials map[string]string      `json:"trials,omitempty"`
}

func (r *outageRecord) issue(key string) sharedIssue {
	if key == outageKey {
		return r.sharedIssue
	}
	return r.Checks[key]
}

func (r *outageRecord) setIssue(key string, issue sharedIssue) {
	switch {
	case key == outageKey:
		r.sharedIssue = issue
	case issue.Open:
		r.Checks[key] = issue
	default:
		delete(r.Checks, key)
		delete(r.Trials, key)
	}
}

func issueKeyOf(cause *task.Escalation) string {
	if cause.Until != task.BaseIsMended {
		return outageKey
	}
	return "check-" + digestOf(cause.BaseCheck.Base, cause.BaseCheck.Name)
}

func digestOf(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:8])
}

// sharedCauses is one run of a repository's outage job.
type sharedCauses struct {
	publisher *Publisher
	repo      store.Repository
	record    outageRecord
}

func (s *sharedCauses) recordName() string { return "outage of " + strings.ToLower(s.repo.Name) }

func (s *sharedCauses) saveRecord(ctx context.Context) error {
	return s.publisher.Store.SaveSetting(ctx, s.recordName(), s.record)
}

// RunOutage keeps one issue for each cause that has stopped several of a repository's tasks. It resumes those tasks
// when the cause is gone, and then closes the issue. The lease's subject is the repository.
func (p *Publisher) RunOutage(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	watching, err := p.syncSharedCauses(github.Fenced(ctx, lease.Confirm), lease.Subject)
	switch {
	case ctx.Err() != nil:
		return 0, err
	case err != nil: // Even a refusal is tried again. Its cause may be a bad token, which a person can replace.
		slog.Warn("updating the outage issue failed", "repo", lease.Subject, "error", err)
	case !watching:
		return 0, nil
	}
	return max(fault.Of(err).RetryAfter, min(p.PollInterval, time.Minute)), nil
}

// syncSharedCauses reports whether any task waits for something that must be polled.
func (p *Publisher) syncSharedCauses(ctx context.Context, name string) (watching bool, err error) {
	s := sharedCauses{publisher: p}
	s.repo, err = p.Store.Repository(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	s.record = outageRecord{Checks: map[string]sharedIssue{}, Trials: map[string]string{}}
	if err := p.Store.Setting(ctx, s.recordName(), &s.record); err != nil {
		return false, err
	}
	stuck, err := p.Store.TasksWithSharedCause(ctx, name)
	if err != nil {
		return false, err
	}
	groups := map[string][]task.Task{outageKey: nil}
	for key := range s.record.Checks {
		groups[key] = nil
	}
	for _, t := range stuck {
		key := issueKeyOf(t.SharedCause())
		groups[key] = append(groups[key], t)
		watching = watching || t.SharedCause().Until != ""
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		if s.repo.OnGitHub() {
			err = errors.Join(err, s.syncIssue(ctx, key, groups[key]))
		}
		// A task that resumes schedules this job again, which then takes it off the issue.
		if key == outageKey {
			err = errors.Join(err, s.resumeAfterOutage(ctx, groups[key]))
		} else if len(groups[key]) > 0 {
			err = errors.Join(err, s.resumeOnMendedBase(ctx, key, groups[key]))
		}
	}
	return watching, err
}

// syncIssue makes the issue with the key list the stuck tasks, or closes it if there are none.
func (s *sharedCauses) syncIssue(ctx context.Context, key string, stuck []task.Task) (err error) {
	issue := s.record.issue(key)
	if len(stuck) == 0 && !issue.Open {
		return nil
	}
	draft, pages := s.draftIssue(key, stuck)
	digest := digestOf(draft.Title, draft.Body, draft.Raised.String())
	if len(stuck) > 0 && issue.Digest == digest {
		return nil
	}
	out, err := s.publisher.posterFor(ctx, s.repo.Name)
	if err != nil {
		return err
	}
	if len(stuck) > 0 || issue.Number == 0 {
		s.record.setIssue(key, sharedIssue{Open: true, Number: issue.Number})
		if err := s.saveRecord(ctx); err != nil {
			return err
		}
		issue.Number, err = s.report(ctx, out, draft, pages)
		if err != nil {
			return err
		}
	}
	if len(stuck) == 0 && issue.Number != 0 {
		if err := out.client.CloseIssue(ctx, out.repo, issue.Number); err != nil {
			return err
		}
	}
	s.record.setIssue(key, sharedIssue{Open: len(stuck) > 0, Number: issue.Number, Digest: digest})
	return s.saveRecord(ctx)
}

func (s *sharedCauses) draftIssue(key string, stuck []task.Task) (github.IssueDraft, []describe.Page) {
	draft := github.IssueDraft{Key: key, Label: NeedsHumanLabel}
	pages := make([]describe.Page, len(stuck))
	for i, t := range stuck {
		t.Escalation = t.SharedCause()
		pages[i] = describe.Page{Task: t, URL: s.publisher.Settings.TaskURL(t.ID)}
		draft.Assignee = cmp.Or(draft.Assignee, t.Requester.Login)
		if t.PhaseSince.After(draft.Raised) {
			draft.Raised = t.PhaseSince
		}
	}
	draft.Title, draft.Body = describe.OutageReport(pages)
	return draft, pages
}

// report returns the issue's number, or 0 where issues are disabled.
func (s *sharedCauses) report(
	ctx context.Context, out poster, draft github.IssueDraft, pages []describe.Page,
) (int, error) {
	issue, err := out.ensureIssue(ctx, draft)
	if errors.Is(err, github.ErrIssuesDisabled) {
		for _, page := range pages {
			if err := out.reportWithoutIssue(ctx, page); err != nil {
				return 0, err
			}
		}
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	opened := task.OutageIssueOpened{Link: task.Link{Number: issue.Number, URL: issue.URL}}
	for _, page := range pages {
		if page.OutageIssue.Number == issue.Number {
			continue
		}
		if _, err := s.publisher.Store.Apply(ctx, page.ID, opened); unlessStale(err) != nil {
			return issue.Number, err
		}
	}
	return issue.Number, nil
}
