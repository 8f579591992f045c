package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/git"
)

var errSecretInFiles = errors.New(
	"it wrote the value of a stored secret into a file, which would publish it; read it from the environment instead",
)

// secretGuard refuses files into which the agent wrote a stored secret.
type secretGuard struct {
	finder secret.Finder
	mirror *git.Mirror
	task   task.Task
}

func (s *session) secretGuard() secretGuard {
	return secretGuard{finder: secret.NewFinder(s.secrets.all()...), mirror: s.branch.Mirror, task: s.task}
}

// check keeps a secret out of the checkpoints, and so out of the diff and the commits. The screen does not
// see a file that the mirror already had, such as one from before the secret was stored.
func (g secretGuard) check(ctx context.Context, snapshot workspace.Snapshot) error {
	if snapshot.Pack == nil {
		return nil
	}
	refuse := func(text string) error {
		return g.screen(ctx, strings.NewReader(text), snapshot.Before)
	}
	changes, err := g.mirror.Changes(ctx, git.Step{From: snapshot.Before, To: snapshot.Tree})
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
	return g.mirror.EachHunk(ctx, snapshot.Before, snapshot.Tree, 0, func(h git.Hunk) error {
		return refuse(h.After)
	})
}

// screen fails if a text has a secret that is new to the task's files. That keeps the secret out of the mirror, which
// other tasks can read.
func (g secretGuard) screen(ctx context.Context, text io.Reader, before string) error {
	var refusal error
	err := g.finder.Find(text, func(value, written string) {
		if refusal == nil {
			refusal = g.requireKnown(ctx, before, written, value)
		}
	})
	if refusal != nil {
		return refusal
	}
	return err
}

// requireKnown fails unless the base or the tree before has one of a secret's spellings. Writing it again then
// leaks nothing.
func (g secretGuard) requireKnown(ctx context.Context, before string, spellings ...string) error {
	known := append(branch.Published(g.task), before)
	for _, text := range spellings {
		found, err := g.mirror.AnyMentions(ctx, known, text)
		if err != nil {
			return fmt.Errorf("searching the base for a secret: %w", err)
		}
		if found {
			return nil
		}
	}
	return errSecretInFiles
}
