package resource

import (
	"context"
	"errors"
	"time"

	"github.com/handoff/handoff/internal/store"
)

// Automation is a prompt that is submitted on a schedule.
type Automation struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	Prompt     string    `json:"prompt"`
	Cron       string    `json:"cron"`
	TimeZone   string    `json:"time_zone"`
	BaseRef    string    `json:"base_ref"`
	Model      string    `json:"model"`
	Agent      string    `json:"custom_agent"`
	Paused     bool      `json:"paused"`
	NextAt     time.Time `json:"next_run_at,omitzero" required:"false"`
	LastAt     time.Time `json:"last_run_at,omitzero" required:"false"`
	LastTaskID string    `json:"last_task_id"`
	Skipped    string    `json:"last_skipped" doc:"Why the last run started no task, or empty"`
	OwnerID    int64     `json:"owner_id"`
	Owner      string    `json:"owner" doc:"In whose name its tasks run. Empty if that person was removed"`
}

// AutomationOf converts a stored automation, and looks up its owner.
func (s *Service) AutomationOf(ctx context.Context, a store.Automation) (Automation, error) {
	owner, err := s.store.User(ctx, a.OwnerID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return Automation{}, err
	}
	return Automation{
		a.ID,
		a.Name,
		a.Prompt,
		a.Cron,
		a.TimeZone,
		a.BaseRef,
		a.Model,
		a.Agent,
		a.Paused,
		a.NextAt,
		a.LastAt,
		a.LastTaskID,
		a.Skipped,
		a.OwnerID,
		owner.Name,
	}, nil
}

// AutomationList has the automations of one repository.
type AutomationList struct {
	Automations []Automation `json:"automations"`
}

// ListAutomations returns the automations of the named repository.
func (s *Service) ListAutomations(ctx context.Context, name string) (AutomationList, error) {
	repo, err := s.repositories.Repository(ctx, name)
	if err != nil {
		return AutomationList{}, err
	}
	all, err := s.store.Automations(ctx, repo.Name)
	list := AutomationList{make([]Automation, len(all))}
	for i := 0; i < len(all) && err == nil; i++ {
		list.Automations[i], err = s.AutomationOf(ctx, all[i])
	}
	return list, err
}
