package session

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// shellValues returns the environment of the agent's commands, hooks and checks, and the secrets in it to mask.
func (s *session) shellValues() (env, secrets []string) {
	for _, v := range s.values {
		if settings.OnlyForMCP(v.Name) {
			continue
		}
		env = append(env, v.Name+"="+v.Value)
		if v.Secret && slices.Contains(s.secrets, v.Value) {
			secrets = append(secrets, v.Value)
		}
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
	s.secrets = secrets
	s.mask = secret.Masker(secrets...)
	return nil
}
