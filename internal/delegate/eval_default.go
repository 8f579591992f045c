package delegate

import (
	"context"
	"encoding/json"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
)

// MakeDefault has a repository's new tasks run as one of a run's contestants did. Instructions change only by a merge.
func (s *Evals) MakeDefault(ctx context.Context, by store.User, name, id string, contestant int) error {
	run, err := s.Run(ctx, name, id)
	if err != nil {
		return err
	}
	if contestant < 0 || contestant >= len(run.Contestants) {
		return refuse.Input("", "The eval has no such contestant.")
	}
	winner := run.Contestants[contestant]
	change := admin.RepositoryChange{Settings: map[string]json.RawMessage{}}
	for setting, value := range map[string]string{
		"model": winner.Model, "effort": winner.Effort, "custom_agent": winner.Agent, "engine": winner.Engine,
	} {
		change.Settings[setting], _ = json.Marshal(value) // A string cannot fail.
	}
	_, err = s.Tasks.Repositories.UpdateRepository(ctx, by, name, change)
	return err
}
