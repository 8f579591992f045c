package session

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// shellValues returns the environment of the agent's commands, hooks and checks, and the secrets in it to mask.
func (s *session) shellValues() (env, secrets []string) {
	hidden := s.secrets.all()
	for _, v := range s.values {
		if settings.OnlyForMCP(v.Name) {
			continue
		}
		env = append(env, v.Name+"="+v.Value)
		if v.Secret && slices.Contains(hidden, v.Value) {
			secrets = append(secrets, v.Value)
		}
	}
	if s.workspace != nil {
		secrets = append(secrets, s.workspace.Minted...)
	}
	return env, secrets
}

// loadSecrets reads the texts to mask, less those that the task's base already has.
func (s *session) loadSecrets(ctx context.Context, repo store.Repository) error {
	var bases []string
	if s.task.BaseSHA != "" {
		bases = []string{s.task.Target()}
	}
	secrets, err := s.runner.Settings.Secrets(ctx, repo, bases...)
	if err != nil {
		return err
	}
	s.secrets.setStored(secrets)
	return nil
}

func (s *session) mask(text string) string { return s.secrets.mask(text) }
