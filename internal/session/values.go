package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/git"
)

var errSecretInFiles = errors.New(
	"it wrote the value of a stored secret into a file, which would publish it; read it from the environment instead",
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

// refuseSecretsIn keeps a secret out of the checkpoints, and so out of the diff and the commits. The screen does not
// see a file that the mirror already had, such as one from before the secret was stored.
func (s *session) refuseSecretsIn(ctx context.Context, snapshot workspace.Snapshot) error {
	if snapshot.Pack == nil {
		return nil
	}
	finder := secret.NewFinder(s.secrets...)
	refuse := func(text string) error {
		return s.refuseUnknown(ctx, finder, strings.NewReader(text), snapshot.Before)
	}
	changes, err := s.branch.Mirror.Changes(ctx, git.Step{From: snapshot.Before, To: snapshot.Tree})
	if err != nil {
		return err
	}
	var paths []string
	allScreened := true
	for _, change := range changes[0] {
		paths = append(paths, change.Path)
		if change.After.Exists() && !snapshot.Imported[change.After.ID] {
			allScreened = false
		}
	}
	if err := refuse(strings.Join(paths, "\n")); err != nil || allScreened {
		return err
	}
	return s.branch.Mirror.EachHunk(ctx, snapshot.Before, snapshot.Tree, 0, func(h git.Hunk) error {
		return refuse(h.After)
	})
}

// screen keeps a secret out of the mirror, which other tasks can read.
func (s *session) screen() workspace.Screen {
	finder := secret.NewFinder(s.secrets...)
	return func(ctx context.Context, content io.Reader, before string) error {
		return s.refuseUnknown(ctx, finder, content, before)
	}
}

// refuseUnknown fails if a text has a secret that is new to the task's files.
func (s *session) refuseUnknown(ctx context.Context, finder secret.Finder, text io.Reader, before string) error {
	var refusal error
	err := finder.Find(text, func(value, written string) {
		if refusal == nil {
			refusal = s.requireKnown(ctx, before, written, value)
		}
	})
	if refusal != nil {
		return refusal
	}
	return err
}

// requireKnown fails unless the base or the tree before has one of a secret's spellings. Writing it again then
// leaks nothing.
func (s *session) requireKnown(ctx context.Context, before string, spellings ...string) error {
	known := append(branch.Published(s.task), before)
	for _, text := range spellings {
		found, err := s.branch.Mirror.AnyMentions(ctx, known, text)
		if err != nil {
			return fmt.Errorf("searching the base for a secret: %w", err)
		}
		if found {
			return nil
		}
	}
	return errSecretInFiles
}
