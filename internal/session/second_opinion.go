package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/session/opinion"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// maxInterruptedOpinions keeps a reviewer that takes its worker down from using up the task's retries.
	maxInterruptedOpinions = 2
	// maxReviewedPictures leaves half of a request's images to those that people sent.
	maxReviewedPictures = 10
	// inboxPoll is the fallback for a lost notice of a new message.
	inboxPoll = 2 * time.Second
)

var errNewMessage = errors.New("a person's new message came first")

// secondOpinion decides whether the task's commit needs a second opinion, and gathers what the reviewer is shown.
type secondOpinion struct {
	session *session
	// passed are the results of the local checks.
	passed []task.CheckResult
	// setup has what the setup steps made for those checks. It is nil if the repository has no checks.
	setup *environment.SharedSetup
}

// wantsSecondOpinion reports whether the agent's work has passed the local checks in a repository that asks for one.
func wantsSecondOpinion(t task.Task, finished task.LocalChecksFinished) bool {
	hasFinishedWork := len(t.CurrentAttempts()) > 0 && !t.CutShort && !t.WrittenByHandoff()
	return t.Rules.Tools.SecondOpinion && finished.Passed() && hasFinishedWork
}

// report returns an error only if the session itself has ended. Any other failure means "not checked".
func (o secondOpinion) report(ctx context.Context) (task.ToolReport, error) {
	looking, stop := untilMessage(ctx, o.session.runner.Store, o.session.task.ID)
	defer stop()
	var conclusion event.Opinion
	err := fault.CatchPanic(func() (err error) {
		conclusion, err = o.conclude(looking)
		return err
	})
	switch {
	case ctx.Err() != nil:
		return task.ToolReport{}, context.Cause(ctx)
	case store.Superseded(err):
		return task.ToolReport{}, err
	case err != nil && looking.Err() != nil:
		return opinion.NotChecked(errNewMessage.Error()), nil
	case err != nil:
		return opinion.NotChecked(untrusted.Line(o.session.mask(err.Error()), maxReasonLength)), nil
	}
	return opinion.Report(conclusion), nil
}

// conclude returns the last conclusion if it still holds, and otherwise runs the reviewer.
func (o secondOpinion) conclude(ctx context.Context) (event.Opinion, error) {
	t := o.session.task
	past, err := o.readPast(ctx)
	if err != nil {
		return event.Opinion{}, fmt.Errorf("reading the task's log: %w", err)
	}
	if err := o.restoreConclusion(ctx, past); err != nil {
		return event.Opinion{}, fmt.Errorf("restoring an earlier conclusion: %w", err)
	}
	subject, err := o.subject(ctx, past)
	if err != nil {
		return event.Opinion{}, fmt.Errorf("reading the change: %w", err)
	}
	if subject.IsSettled() {
		return *subject.Earlier, nil
	}
	if subject.Earlier == nil && len(subject.Change.Paths) == 0 {
		return event.Opinion{}, nil
	}
	if past.Failed != nil {
		if since, err := o.changesSince(ctx, *past.Failed); err == nil && len(since.Paths) == 0 {
			return *past.Failed, nil
		}
	}
	if t.Unattended && subject.Earlier == nil {
		return event.Opinion{Failure: "It starts after the agent's work, not after an update or a rewind."}, nil
	}
	if past.Interrupted > 0 {
		if err := o.chargeLostCall(ctx); err != nil {
			return event.Opinion{}, fmt.Errorf("charging an interrupted review: %w", err)
		}
	}
	if past.Interrupted >= maxInterruptedOpinions {
		failed := event.Opinion{Commit: t.HeadSHA, Base: t.DiffBase(), Failure: "It was interrupted twice."}
		logged := event.New(failed)
		logged.AgentID = event.OpinionAgentPrefix + "interrupted"
		return failed, o.session.save(ctx, store.Progress{Events: []event.Event{logged}})
	}
	subject.Pictures, err = o.pictures(ctx)
	if err != nil {
		return event.Opinion{}, fmt.Errorf("reading the cited pictures: %w", err)
	}
	subject.Memories, err = recaller{o.session}.forReviewer(ctx, subject.Change.Paths)
	if err != nil {
		return event.Opinion{}, fmt.Errorf("reading the repository's memory: %w", err)
	}
	return o.runReviewer(ctx, subject)
}

// chargeLostCall counts the call during which a reviewer's worker died as the same as the reviewer's call before it.
func (o secondOpinion) chargeLostCall(ctx context.Context) error {
	var last event.Event
	err := o.session.runner.Store.EachEvent(ctx, o.session.task.ID, func(e event.Event) {
		if e.FromSecondOpinion() {
			last = e
		}
	}, event.SubagentStarted{}.EventType(), event.Usage{}.EventType())
	call, hasCalled := event.As[event.Usage](last)
	if err != nil || !hasCalled || call.Estimated {
		return err
	}
	call.Estimated = true
	call.Duration = 0
	lost := event.New(call)
	lost.AgentID = last.AgentID
	return o.session.save(ctx, store.Progress{Events: []event.Event{lost}})
}

func (o secondOpinion) readPast(ctx context.Context) (*opinion.Past, error) {
	db := o.session.runner.Store
	timeline, err := readTimeline(ctx, db, o.session.task.ID)
	if err != nil {
		return nil, err
	}
	past := &opinion.Past{Timeline: timeline}
	return past, db.EachEvent(ctx, o.session.task.ID, past.Add, opinion.PastTypes...)
}

// restoreConclusion makes an earlier conclusion the newest again, if a rewind, a revert or an undo has brought back the
// files that it is about.
func (o secondOpinion) restoreConclusion(ctx context.Context, past *opinion.Past) error {
	t := o.session.task
	if !t.Unattended {
		return nil
	}
	mirror := o.session.branch.Mirror
	now, err := mirror.TreeOf(ctx, t.HeadSHA)
	if err != nil {
		return err
	}
	restored, found := past.Restored(func(commit string) bool {
		tree, _ := mirror.TreeOf(ctx, commit) // A commit that is gone matches nothing.
		return tree == now
	})
	if !found {
		return nil
	}
	logged := event.New(restored)
	logged.AgentID = event.OpinionAgentPrefix + "restored"
	past.Add(logged)
	return o.session.save(ctx, store.Progress{Events: []event.Event{logged}})
}

func (o secondOpinion) subject(ctx context.Context, past *opinion.Past) (subject opinion.Subject, err error) {
	t := o.session.task
	mirror := o.session.branch.Mirror
	attempts := t.CurrentAttempts()
	subject = opinion.Subject{
		Commit:      t.HeadSHA,
		Base:        t.DiffBase(),
		Files:       mirror.Tree(ctx, t.HeadSHA),
		Request:     past.Request(t),
		Description: attempts[len(attempts)-1].Summary,
		Attachments: past.Attachments,
		OthersWork:  t.FollowedSHA,
	}
	if subject.OthersWork == "" && t.Adopted() {
		subject.OthersWork = t.BaseSHA
	}
	for _, result := range o.passed {
		if result.Command != "" {
			subject.Checks = append(subject.Checks, result.Command)
		}
	}
	subject.Change.Paths, err = mirror.ChangedPaths(ctx, subject.Base, subject.Commit)
	if err != nil {
		return subject, err
	}
	subject.Change.Patch, _, err = mirror.Diff(ctx, subject.Base, subject.Commit, branch.MaxDiffBytes)
	if err != nil || past.Concluded == nil {
		return subject, err
	}
	if moves, isKnown := o.session.branch.Moves(ctx, past.Concluded.Commit, t.HeadSHA); isKnown {
		subject.Earlier = new(opinion.Follow(*past.Concluded, moves))
	} else {
		subject.Earlier = new(opinion.Relocate(*past.Concluded, subject.Files))
	}
	subject.Revision, err = o.changesSince(ctx, *past.Concluded)
	if err != nil {
		// The earlier commit may be gone, as after a person's rebase. The whole change then counts as new.
		subject.Revision = subject.Change
	}
	return subject, nil
}

// pictures returns the newest of the pictures that the author cited.
func (o secondOpinion) pictures(ctx context.Context) (pictures []event.Attachment, _ error) {
	s := o.session
	shown := s.task.ShownPictures()
	for _, p := range shown[:min(len(shown), maxReviewedPictures)] {
		stored, err := s.runner.Store.Attachment(ctx, s.task.ID, p.ID)
		if err != nil {
			return nil, err
		}
		name := fmt.Sprintf("%q (the author's picture)", p.Caption)
		if p.Earlier {
			name = fmt.Sprintf("%q (the author's picture, from before later changes)", p.Caption)
		}
		pictures = append(pictures, event.Attachment{ID: p.ID, MIME: stored.MIME, Name: name})
	}
	return pictures, nil
}

// changesSince returns what the task has changed since an earlier review, without what came from the base.
func (o secondOpinion) changesSince(ctx context.Context, earlier event.Opinion) (opinion.Diff, error) {
	t := o.session.task
	b := o.session.branch
	if earlier.Commit == t.HeadSHA {
		return opinion.Diff{}, nil
	}
	before, errBefore := b.Mirror.TreeOf(ctx, earlier.Commit)
	now, errNow := b.Mirror.TreeOf(ctx, t.HeadSHA)
	if err := errors.Join(errBefore, errNow); err != nil {
		return opinion.Diff{}, err
	}
	diff, _, err := b.Since(ctx, t,
		branch.Version{Tree: before, Base: earlier.Base}, branch.Version{Tree: now, Base: t.DiffBase()})
	if err != nil {
		return opinion.Diff{}, err
	}
	if diff.Truncated {
		return opinion.Diff{}, errors.New("the revision is too large to compare")
	}
	since := opinion.Diff{Patch: diff.Patch}
	files, err := patch.Parse(diff.Patch)
	for _, file := range files {
		since.Paths = append(since.Paths, file.Path)
	}
	return since, err
}

// untilMessage returns a context that ends once a person's message is in the task's inbox.
func untilMessage(ctx context.Context, db *store.Store, taskID string) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	watcher := db.Hub.Watch(taskID, 0)
	checkInbox := func() {
		current, _ := db.Task(ctx, taskID) // After a failed read, the next one will do.
		if slices.ContainsFunc(current.Inbox, func(m task.Message) bool { return m.Author != "" }) {
			cancel(errNewMessage)
		}
	}
	checkInbox()
	go func() {
		defer watcher.Stop()
		for {
			select {
			case <-watcher.Changed:
			case <-time.After(inboxPoll):
			case <-ctx.Done():
				return
			}
			checkInbox()
		}
	}()
	return ctx, func() { cancel(nil) }
}
