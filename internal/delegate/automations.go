package delegate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/delegate/schedule"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// MaxAutomations is the most automations that one repository can have.
const MaxAutomations = 50

// ownerPoll is how often a due automation tries again while an admin or the sign-in provider has yet to confirm its
// owner.
const ownerPoll = time.Minute

// AutomationChange holds the settings to change. A nil field keeps its value.
type AutomationChange struct {
	Name     *string `json:"name,omitempty"`
	Prompt   *string `json:"prompt,omitempty"`
	Cron     *string `json:"cron,omitempty" doc:"Five fields, or @hourly, @daily, @weekly or @monthly"`
	TimeZone *string `json:"time_zone,omitempty" doc:"An IANA name. A new automation's default is UTC"`
	BaseRef  *string `json:"base_ref,omitempty"`
	Model    *string `json:"model,omitempty"`
	Agent    *string `json:"custom_agent,omitempty"`
	Paused   *bool   `json:"paused,omitempty"`
}

func (c AutomationChange) applyTo(a *store.Automation) {
	for field, given := range map[*string]*string{
		&a.Name: c.Name, &a.Cron: c.Cron, &a.TimeZone: c.TimeZone,
		&a.BaseRef: c.BaseRef, &a.Model: c.Model, &a.Agent: c.Agent,
	} {
		if given != nil {
			*field = untrusted.Pasted(*given)
		}
	}
	if c.Prompt != nil {
		a.Prompt = *c.Prompt
	}
	if c.Paused != nil {
		a.Paused = *c.Paused
	}
	a.TimeZone = cmp.Or(a.TimeZone, "UTC")
}

// Automation returns an automation, if it belongs to the repository.
func (s *Automations) Automation(ctx context.Context, repo, id string) (store.Automation, error) {
	a, err := s.Store.Automation(ctx, id)
	if err == nil && !strings.EqualFold(a.Repo, repo) {
		return store.Automation{}, fmt.Errorf("the automation %.60q: %w", id, store.ErrNotFound)
	}
	return a, err
}

// SaveAutomation changes an automation, or adds one if the ID is empty. Its tasks run in its owner's name, so the
// person who edits it becomes the owner. Pausing and resuming leave the owner as it is.
func (s *Automations) SaveAutomation(
	ctx context.Context, by store.User, repo, id string, change AutomationChange,
) (a store.Automation, err error) {
	if id != "" {
		a, err = s.Automation(ctx, repo, id)
	} else {
		a, err = s.newAutomation(ctx, repo)
	}
	if err != nil {
		return a, err
	}
	change.applyTo(&a)
	a.Name = untrusted.Line(a.Name, task.MaxTitleLength)
	onlySwitches := id != "" && change.Paused != nil && change == (AutomationChange{Paused: change.Paused})
	if !onlySwitches {
		a.OwnerID = by.ID
	}
	if a.Name == "" {
		return a, refuse.Input("name", "Give the automation a name. It becomes the title of its tasks.")
	}
	a.NextAt, err = schedule.Next(a.Cron, a.TimeZone, time.Now())
	switch {
	case errors.Is(err, schedule.ErrZone):
		return a, refuse.Because("time_zone", err)
	case err != nil:
		return a, refuse.Because("cron", err)
	case a.Paused:
		a.NextAt = time.Time{}
	}
	// Pausing skips the check below, so that an automation which no longer works can still be paused.
	if onlySwitches && a.Paused {
		return s.Store.SaveAutomation(ctx, a)
	}
	draft, err := s.draftOf(ctx, by, a)
	if err != nil {
		return a, err
	}
	a.Prompt = draft.Prompt
	return s.Store.SaveAutomation(ctx, a)
}

func (s *Automations) newAutomation(ctx context.Context, repo string) (store.Automation, error) {
	scope, err := s.Repositories.ScopeToChange(ctx, store.Scope(repo))
	if err != nil {
		return store.Automation{}, err
	}
	others, err := s.Store.Automations(ctx, repo)
	if err != nil {
		return store.Automation{}, err
	}
	if len(others) >= MaxAutomations {
		return store.Automation{}, refuse.Input("", "A repository has at most %d automations.", MaxAutomations)
	}
	return store.Automation{ID: uuid.NewString(), Repo: string(scope)}, nil
}

// RemoveAutomation deletes an automation of the repository.
func (s *Automations) RemoveAutomation(ctx context.Context, repo, id string) error {
	a, err := s.Automation(ctx, repo, id)
	if err != nil {
		return err
	}
	return s.Store.RemoveAutomation(ctx, a)
}

func (s *Automations) draftOf(ctx context.Context, by store.User, a store.Automation) (task.Task, error) {
	if err := checkLength("prompt", a.Prompt); err != nil { // An automation cannot keep an attachment.
		return task.Task{}, err
	}
	draft, _, err := s.Tasks.draft(ctx, by, Submission{
		Repo:              a.Repo,
		Prompt:            a.Prompt,
		BaseRef:           a.BaseRef,
		Model:             a.Model,
		Agent:             a.Agent,
		CreatePullRequest: true,
	})
	if err != nil {
		return draft, err
	}
	draft.Title = a.Name
	draft.HeadRef = task.BranchName(draft.Rules.Prefix(), a.Name, draft.ID)
	return draft, nil
}

// RunAutomationNow starts a task in the person's name, unless the last one is still open. The schedule stays as it is.
func (s *Automations) RunAutomationNow(ctx context.Context, by store.User, repo, id string) (store.Automation, error) {
	a, err := s.Automation(ctx, repo, id)
	if err != nil {
		return a, err
	}
	draft, err := s.nextTaskOf(ctx, by, a)
	if err != nil {
		return a, refuse.IfKnown("the automation was not run", err)
	}
	a, err = s.Store.RecordRun(ctx, a, a.NextAt, &draft, "")
	if errors.Is(err, task.ErrStale) {
		return a, refuse.Conflict("This automation has just run, or was just changed. Look at it, then try again.")
	}
	return a, err
}

// nextTaskOf returns the task that an automation would start now, or a refusal that says why it cannot run.
func (s *Automations) nextTaskOf(ctx context.Context, by store.User, a store.Automation) (task.Task, error) {
	if a.LastTaskID != "" {
		if err := s.checkFinished(ctx, a.LastTaskID); err != nil {
			return task.Task{}, err
		}
	}
	_, err := s.Access.Check(ctx, by, access.InRepository(a.Repo, store.Writer))
	if access.IsRefusal(err) {
		err = s.explainRefusal(ctx, by, a.Repo)
	}
	if err != nil {
		return task.Task{}, err
	}
	return s.draftOf(ctx, by, a)
}

// explainRefusal says why a person may not run an automation. Everybody lacks access to a repository that is switched
// off or that Handoff itself cannot use, so those causes come first.
func (s *Automations) explainRefusal(ctx context.Context, by store.User, name string) error {
	repo, err := s.Repositories.FindEnabled(ctx, name)
	if err != nil {
		return err
	}
	if repo.OnGitHub() && by.GitHubID != 0 {
		client, err := s.Settings.GitHubClient(ctx)
		if err != nil {
			return refuse.Because("", err)
		}
		_, err = client.PermissionOf(ctx, repo.Name, github.User{ID: by.GitHubID, Login: by.Login})
		if err != nil {
			return refuseUnlessPassing(err)
		}
	}
	return refuse.Input(
		"",
		"%s, who saved it, has no write access to %s. Save it again to take it over.",
		by.Name,
		name,
	)
}

// refuseUnlessPassing turns a fault that needs a person into a refusal. Any other is returned to be tried again.
func refuseUnlessPassing(err error) error {
	if fault.Of(err).Kind == fault.Deterministic {
		return refuse.Because("", err)
	}
	return err
}

// checkFinished refuses to run an automation while its last task, or that task's pull request, is still open.
func (s *Automations) checkFinished(ctx context.Context, id string) error {
	last, err := s.Store.Task(ctx, id)
	if err != nil || last.Phase == task.Merged {
		return err
	}
	if !last.PullRequest.Exists() {
		if last.Phase.Over() || last.Phase.Idle() && last.HeadSHA == "" {
			return nil
		}
		return refuse.Input("", "Its last task is still open.")
	}
	if last.ClosedWithPullRequest() { // GitHub has reported that the pull request is closed.
		return nil
	}
	// Closing a task leaves its pull request open and stops watching it, so only GitHub knows.
	if last.Phase == task.Closed {
		open, err := s.pullRequestIsOpen(ctx, last)
		if err != nil {
			return refuseUnlessPassing(err)
		}
		if !open {
			return s.Store.SyncSoon(ctx, last.ID)
		}
	}
	return refuse.Input("", "Its last pull request, #%d, is still open.", last.PullRequest.Number)
}

func (s *Automations) pullRequestIsOpen(ctx context.Context, t task.Task) (bool, error) {
	client, err := s.Settings.GitHubClient(ctx)
	if err != nil {
		return false, err
	}
	pull, err := client.PullRequest(ctx, t.Repo, t.PullRequest.Number)
	return pull.Open, err
}

// RunAutomation is the job that runs an automation when it is due. If several runs were missed, it runs only once.
// An outage makes a run late, and does not skip it.
func (s *Automations) RunAutomation(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	a, err := s.Store.Automation(ctx, lease.Subject)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	}
	if err != nil || a.Paused {
		return 0, err
	}
	if wait := time.Until(a.NextAt); wait > 0 {
		return wait, nil
	}
	err = s.runDue(ctx, a)
	if errors.Is(err, task.ErrStale) {
		return time.Millisecond, nil // Someone has just changed or run the automation, so it is read again.
	}
	if errors.Is(err, store.ErrHeld) || errors.Is(err, access.ErrProviderUnreachable) {
		return ownerPoll, nil
	}
	if cause := fault.Of(err); cause.Service != "" || cause.Kind == fault.RateLimited {
		slog.Warn("an automation waits for an outage to end", "automation", a.ID, "error", err)
		wait := task.OutageBackoff(s.Settings.Env.RetryBackoff, time.Since(a.NextAt))
		return max(wait, cause.RetryAfter, time.Second), nil
	}
	return 0, err
}

// runDue starts an automation's task, or records why the run was skipped. Either way it schedules the next run.
func (s *Automations) runDue(ctx context.Context, a store.Automation) error {
	due, next, err := dueTimes(a, time.Now())
	if err != nil {
		return err
	}
	owner, draft, err := s.scheduledTaskOf(ctx, a, due)
	ctx = audit.By(ctx, owner.Acting(audit.ViaSchedule))
	if refusal, refused := errors.AsType[*refuse.InputError](err); refused {
		_, err := s.Store.RecordRun(ctx, a, next, nil, refusal.Message)
		return err
	}
	if err != nil {
		return err
	}
	_, err = s.Store.RecordRun(ctx, a, next, &draft, "")
	if errors.Is(err, store.ErrDuplicate) { // A node whose clock is behind has scheduled the same run again.
		_, err = s.Store.RecordRun(ctx, a, next, nil, "It has run already.")
	}
	return err
}

// scheduledTaskOf returns the owner of an automation, and the task that it would start in their name.
func (s *Automations) scheduledTaskOf(
	ctx context.Context, a store.Automation, due []time.Time,
) (store.User, task.Task, error) {
	owner, err := s.Store.User(ctx, a.OwnerID)
	if errors.Is(err, store.ErrNotFound) {
		err = refuse.Input("", "The person who saved it has been removed. Save it again to take it over.")
	}
	if err != nil {
		return owner, task.Task{}, err
	}
	if owner.IsHeld {
		return owner, task.Task{}, store.ErrHeld
	}
	owner, err = s.Access.LastKnown(ctx, owner)
	if errors.Is(err, access.ErrLapsed) {
		err = refuse.Input("", "The sign-in of %s, who saved it, has ended. They must sign in again, or someone else "+
			"must save it to take it over.", owner.Name)
	}
	if err != nil {
		return owner, task.Task{}, err
	}
	draft, err := s.nextTaskOf(ctx, owner, a)
	if err != nil {
		return owner, draft, err
	}
	if err := s.checkLostRuns(ctx, a, draft, due); err != nil {
		return owner, draft, refuseUnlessPassing(err)
	}
	return owner, asRun(draft, a, due[len(due)-1]), nil
}
