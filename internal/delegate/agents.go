package delegate

import (
	"context"
	"time"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/rules"
	"github.com/handoff/handoff/internal/store"
)

// agentsTimeout is long enough for a node to fetch a large repository for the first time.
const agentsTimeout = 10 * time.Minute

// Agents returns the profiles that a task in the repository can pick now, and what is wrong with its configuration.
func (s *Tasks) Agents(ctx context.Context, name string) ([]repoconfig.Profile, []repoconfig.Diagnostic, error) {
	repo, err := s.Repositories.Find(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	config, err := s.configuration(ctx, repo)
	if err != nil {
		return nil, nil, refuse.Because("", err)
	}
	return config.Profiles, config.Diagnostics, nil
}

func (s *Tasks) configuration(ctx context.Context, repo store.Repository) (*repoconfig.Config, error) {
	ctx, cancel := context.WithTimeout(ctx, agentsTimeout)
	defer cancel()
	pins, err := rules.Pin(ctx, s.Settings, repo)
	if err != nil {
		return nil, err
	}
	set, err := rules.Load(ctx, s.Settings, repo, pins)
	if err != nil {
		return nil, err
	}
	return set.Config, nil
}

// checkAgent returns the ID of the agent profile with the given name. If the repository cannot be read in time, the
// name is returned unchecked, and the worker checks it later.
func (s *Tasks) checkAgent(ctx context.Context, repo store.Repository, field, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	if len(name) > 200 {
		return "", refuse.Input(field, "An agent's name has at most 200 characters.")
	}
	ctx, cancel := context.WithTimeout(ctx, 2*lookupTimeout)
	defer cancel()
	if config, unreachable := s.configuration(ctx, repo); unreachable == nil {
		profile, err := config.ProfileForPerson(name)
		if err != nil {
			return "", refuse.Because(field, err)
		}
		name = profile.ID
	}
	return name, nil
}
