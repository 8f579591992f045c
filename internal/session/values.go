package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/workspace"
)

var errSecretInFiles = errors.New(
	"it wrote the value of a stored secret into a file, which would publish it; read it from the environment instead",
)

// shellValues returns the environment of the agent's commands, hooks and checks, and the secrets in it.
func (s *session) shellValues() (env, secrets []string) {
	for _, v := range s.values {
		if settings.OnlyForMCP(v.Name) {
			continue
		}
		env = append(env, v.Name+"="+v.Value)
		if v.Secret {
			secrets = append(secrets, v.Value)
		}
	}
	return env, secrets
}

// refuseSecretsIn keeps a secret out of the checkpoints, and so out of the diff and the commits.
func (s *session) refuseSecretsIn(ctx context.Context, snapshot workspace.Snapshot) error {
	if snapshot.Pack == nil {
		return nil
	}
	added, err := s.branch.Mirror.AddedText(ctx, snapshot.Before, snapshot.Tree)
	if err != nil || s.mask(added) == added {
		return err
	}
	for _, value := range s.secrets {
		if secret.Masker(value)(added) == added {
			continue
		}
		// A value that the base already has, such as the password "postgres", is not leaked by writing it again.
		known, err := s.branch.Mirror.Mentions(ctx, s.task.BaseSHA, value)
		if err != nil {
			return fmt.Errorf("searching the base for a secret: %w", err)
		}
		if !known {
			return errSecretInFiles
		}
	}
	return nil
}
