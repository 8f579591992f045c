package environment

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/prepared"
	"github.com/handoff/handoff/internal/workspace/userns"
)

const (
	// Caches older than rewarmAge are warmed again if the default branch has moved at all.
	rewarmAge = time.Hour
	// warmTimeout ends the checks, and what they have cached by then is kept.
	warmTimeout = 30 * time.Minute
)

// cachesKey names the repository's warm caches. They are an entry of their own in the cache of prepared environments,
// so that they share its disk limit and outlive a rebuild.
func (s *Source) cachesKey() string { return s.key() + " caches" }

// warmCaches returns the directory of the newest warm caches, which s holds until Close, or "" if there are none.
func (s *Source) warmCaches() string {
	recipe := s.recipe()
	found := s.Manager.Cache.Find(s.cachesKey(), func(r prepared.Record) bool { return r.Recipe == recipe })
	if found == nil {
		return ""
	}
	s.caches = append(s.caches, found)
	return found.Files()
}

// Warm runs the checks on the default branch in the background, unless the build and package caches are warm already.
// Workspaces that are opened after that run start with its caches. The run may outlive the task, and is no part of it.
func (s *Source) Warm(checks []task.Check) {
	if !s.canWarm(checks) {
		return
	}
	held := s.held.Share()
	if held == nil {
		return
	}
	detached := *s
	detached.base.image.Share()
	detached.services.share()
	w := warmer{source: &detached, checks: checks}
	s.Manager.inBackground("warming the caches of "+s.Default.Repo, func(ctx context.Context) error {
		defer detached.Manager.sweep()
		defer held.Release()
		defer detached.base.image.Release()
		defer detached.services.release()
		return w.warm(ctx, w.build)
	})
}

// WarmFrom is Warm for a workspace in which the checks have just run on a commit. It keeps that workspace's own caches
// if they are what Warm would make, which saves the second run.
func (s *Source) WarmFrom(ctx context.Context, checks []task.Check, commit string, checked Ready) {
	_, secrets := s.valuesFor(true)
	if !s.canWarm(checks) || commit != s.Default.SHA || len(secrets) > 0 || checked.Failure != "" {
		s.Warm(checks)
		return
	}
	defer s.Manager.sweep()
	w := warmer{source: s, checks: checks}
	err := w.warm(ctx, func(ctx context.Context, files string) (prepared.Record, error) {
		return w.keep(ctx, checked.Workspace, files)
	})
	if err != nil {
		slog.Warn("keeping a baseline's caches failed", "repo", s.Default.Repo, "error", err)
	}
}

func (s *Source) canWarm(checks []task.Check) bool {
	return len(checks) > 0 && s.held != nil && !s.held.Failed && s.Workspaces.HasOverlays() &&
		!s.Branch.Mirror.IsSealed()
}

// usesPackages reports whether a repository has a manifest near its top. If not, its checks would cache nothing.
func usesPackages(files fs.FS) bool {
	return slices.ContainsFunc([]string{"*", "*/*", "*/*/*"}, func(pattern string) bool {
		names, _ := fs.Glob(files, pattern) // The patterns are valid.
		return slices.ContainsFunc(names, isManifest)
	})
}

// warmer makes one repository's warm caches.
type warmer struct {
	source *Source
	checks []task.Check
}

func (w warmer) warm(ctx context.Context, build prepared.Build) error {
	s := w.source
	if !usesPackages(s.Branch.Mirror.Tree(ctx, s.Default.SHA)) {
		return nil
	}
	isWarm := func(r prepared.Record) bool { return w.isWarm(ctx, r) }
	started := time.Now()
	built, err := s.Manager.Cache.Ensure(ctx, s.cachesKey(), isWarm, build)
	if built {
		slog.Info("warmed the caches", "repo", s.Default.Repo, "commit", s.Default.SHA, "took", time.Since(started))
	}
	return err
}

func (w warmer) commands() (commands []string) {
	for _, check := range w.checks {
		commands = append(commands, check.Run)
	}
	return commands
}

// isWarm reports whether running the checks again would add too little to the caches that r describes.
func (w warmer) isWarm(ctx context.Context, r prepared.Record) bool {
	s := w.source
	var commands []string
	if r.Recipe != s.recipe() || json.Unmarshal(r.Details, &commands) != nil || !slices.Equal(commands, w.commands()) {
		return false
	}
	age := time.Since(r.BuiltAt)
	// A task that started earlier must not take the caches back to its own commit.
	if newest, _ := s.Branch.Mirror.MergeBase(ctx, r.Commit, s.Default.SHA); newest == s.Default.SHA {
		return age < maxAge
	}
	changed, err := s.Branch.Mirror.ChangedPaths(ctx, r.Commit, s.Default.SHA)
	return err == nil && age < rewarmAge && !slices.ContainsFunc(changed, isManifest)
}

func (w warmer) build(ctx context.Context, files string) (record prepared.Record, err error) {
	s := w.source
	c := s.defaultCheckout()
	c.From = &s.kept.Prepared
	c.Network = s.WarmNetwork
	fresh, err := s.checkOut(ctx, c, s.Plan, func(event.Payload) {})
	if err != nil {
		return record, err
	}
	defer fresh.Close()
	if err := w.runChecks(ctx, fresh); err != nil {
		return record, fmt.Errorf("running the checks: %w", err)
	}
	return w.keep(ctx, fresh, files)
}

// keep copies the caches of a workspace of the default branch, in which the checks have run.
func (w warmer) keep(
	ctx context.Context, checked *workspace.Workspace, files string,
) (record prepared.Record, err error) {
	if err := checked.KeepCaches(ctx, files); err != nil {
		return record, err
	}
	if err := w.emptyIfTooLarge(ctx, files); err != nil {
		return record, err
	}
	record = prepared.Record{Commit: w.source.Default.SHA, Recipe: w.source.recipe()}
	record.Details, err = json.Marshal(w.commands())
	return record, err
}

// runChecks gives the checks no secrets, so no cache can hold one. Their results are of no use for the same reason.
func (w warmer) runChecks(ctx context.Context, fresh *workspace.Workspace) error {
	fresh.Services.Start()
	if err := fresh.Services.Wait(ctx); err != nil {
		return err
	}
	var env []string
	variables, _ := w.source.valuesFor(false)
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	env = append(env, w.source.kept.Outcome.Env...)
	limited, cancel := context.WithTimeout(ctx, warmTimeout)
	defer cancel()
	for _, check := range w.checks {
		if _, err := fresh.Run(limited, CheckCommand(check, env), io.Discard); err != nil && limited.Err() == nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// emptyIfTooLarge drops caches that would push the prepared environments off the disk. Their record stays, so that
// the next task does not warm them again.
func (w warmer) emptyIfTooLarge(ctx context.Context, files string) error {
	size, err := userns.DiskUsage(ctx, files)
	if err != nil || size <= w.source.Manager.Cache.MaxBytes/2 {
		return err
	}
	slog.Warn("warm caches are not kept, because they need over half of HANDOFF_PREPARED_GIB",
		"repo", w.source.Default.Repo, "bytes", size)
	return errors.Join(userns.RemoveAll(files), os.MkdirAll(filepath.Join(files, "home"), 0o755))
}
