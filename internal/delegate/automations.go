package delegate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/delegate/schedule"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// MaxAutomations is the most in one repository.
const MaxAutomations = 50

// AutomationChange has what to set. A nil field keeps its value.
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
		&a.Name: c.Name, &a.Prompt: c.Prompt, &a.Cron: c.Cron, &a.TimeZone: c.TimeZone, &a.BaseRef: c.BaseRef, &a.Model: c.Model, &a.Agent: c.Agent,
	} {
		if given != nil {
			*field = untrusted.Pasted(*given)
		}
	}
	if c.Paused != nil {
		a.Paused = *c.Paused
	}
	a.TimeZone = cmp.Or(a.TimeZone, "UTC")
}

// Automation returns one of a repository's.
func (s *Automations) Automation(ctx context.Context, repo, id string) (store.Automation, error) {
	a, err := s.Store.Automation(ctx, id)
	if err == nil && !strings.EqualFold(a.Repo, repo) {
		return store.Automation{}, fmt.Errorf("the automation %.60q: %w", id, store.ErrNotFound)
	}
	return a, err
}

// SaveAutomation changes an automation, or for an empty ID adds one. Its tasks are then asked for in this person's name.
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
	a.OwnerID = by.ID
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
	if a.Paused && change == (AutomationChange{Paused: change.Paused}) && id != "" {
		return s.Store.SaveAutomation(ctx, a) // One that no longer works can still be paused.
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
	if len(others) >= MaxAutomations {
		err = refuse.Input("", "A repository has at most %d automations.", MaxAutomations)
	}
	return store.Automation{ID: uuid.NewString(), Repo: string(scope)}, err
}

// RemoveAutomation deletes one of a repository's.
func (s *Automations) RemoveAutomation(ctx context.Context, repo, id string) error {
	a, err := s.Automation(ctx, repo, id)
	if err != nil {
		return err
	}
	return s.Store.RemoveAutomation(ctx, a)
}

func (s *Automations) draftOf(ctx context.Context, by store.User, a store.Automation) (task.Task, error) {
	draft, err := s.Tasks.draft(ctx, by, Submission{
		Repo:              a.Repo,
		Prompt:            a.Prompt,
		BaseRef:           a.BaseRef,
		Model:             a.Model,
		Agent:             a.Agent,
		CreatePullRequest: true,
	})
	if err == nil {
		draft.Title = a.Name
		draft.HeadRef = task.BranchName(a.Name, draft.ID)
	}
	return draft, err
}

// RunAutomationNow starts a task in the person's name, unless the last one is still open. The schedule stays as it is.
func (s *Automations) RunAutomationNow(ctx context.Context, by store.User, repo, id string) (store.Automation, error) {
	a, err := s.Automation(ctx, repo, id)
	if err != nil {
		return a, err
	}
	draft, err := s.nextTaskOf(ctx, by, a)
	if err != nil {
		return a, err
	}
	a, err = s.Store.RecordRun(ctx, a, a.NextAt, &draft, "")
	if errors.Is(err, task.ErrStale) {
		return a, refuse.Conflict("This automation has just run, or was just changed. Look at it, then try again.")
	}
	return a, err
}

func (s *Automations) nextTaskOf(ctx context.Context, by store.User, a store.Automation) (task.Task, error) {
	if a.LastTaskID != "" {
		if err := s.checkFinished(ctx, a.LastTaskID); err != nil {
			return task.Task{}, err
		}
	}
	_, err := s.Access.Check(ctx, by, access.InRepository(a.Repo, store.Writer))
	if access.IsRefusal(err) {
		err = refuse.Input("", "%s, who saved it, has no write access to %s. Save it again to take it over.", by.Name,
			a.Repo)
	}
	if err != nil {
		return task.Task{}, err
	}
	return s.draftOf(ctx, by, a)
}

// checkFinished refuses while an automation's last task leaves something for people to deal with.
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
	if last.CanReopen() { // GitHub has said that it is closed.
		return nil
	}
	if last.Phase == task.Closed { // Closing a task leaves its pull request as it is, and ends the watch on it.
		open, err := s.pullRequestIsOpen(ctx, last)
		if err != nil {
			return refuse.Because("", err)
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

// RunAutomation is the job that fires an automation. However many runs were missed, it makes up one.
func (s *Automations) RunAutomation(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	a, err := s.Store.Automation(ctx, lease.Subject)
	switch wait := time.Until(a.NextAt); {
	case errors.Is(err, store.ErrNotFound), err == nil && a.Paused:
		return 0, nil
	case err != nil, wait > 0:
		return wait, err
	}
	next, err := schedule.Next(a.Cron, a.TimeZone, time.Now())
	if err != nil {
		return 0, err
	}
	var draft task.Task
	owner, err := s.Store.User(ctx, a.OwnerID)
	if errors.Is(err, store.ErrNotFound) {
		err = refuse.Input("", "The person who saved it has been removed. Save it again to take it over.")
	} else if err == nil {
		draft, err = s.nextTaskOf(ctx, owner, a)
	}
	ctx = audit.By(ctx, owner.Acting(audit.ViaSchedule))
	if refusal, refused := errors.AsType[*refuse.InputError](err); refused {
		_, err = s.Store.RecordRun(ctx, a, next, nil, refusal.Message)
	} else if err == nil {
		_, err = s.Store.RecordRun(ctx, a, next, &draft, "")
	}
	if errors.Is(err, task.ErrStale) {
		return time.Millisecond, nil
	}
	return 0, err
}
