package review

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/picture"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// lockFiles are the names of the files that package managers write, in lower case.
var lockFiles = strings.Fields(`
	package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock deno.lock go.sum go.work.sum cargo.lock
	poetry.lock uv.lock pdm.lock pipfile.lock pixi.lock gemfile.lock composer.lock gradle.lockfile packages.lock.json
	paket.lock podfile.lock package.resolved pubspec.lock mix.lock flake.lock .terraform.lock.hcl`)

// IsGenerated reports whether a tool wrote a file: the repository says so, or says nothing and it is a lock file.
// A file that was moved there from elsewhere, or that has become a program or a link, does not count.
func IsGenerated(file patch.File, declared store.GeneratedFiles) bool {
	isGenerated := func(name string) bool {
		if generated, isDeclared := declared[name]; isDeclared {
			return generated
		}
		return slices.Contains(lockFiles, strings.ToLower(path.Base(name)))
	}
	return file.Mode == "" && isGenerated(file.Path) && (file.OldPath == "" || isGenerated(file.OldPath))
}

// ChangedFile is a file of one of a task's diffs. Only such a file can be read or marked, and no other in the mirror.
type ChangedFile struct {
	patch.File
	task task.Task
}

// FileOf returns the file of a task's diff that has the version.
func FileOf(t task.Task, diff store.Diff, version string) (ChangedFile, error) {
	files, _ := patch.Parse(diff.Patch) // A file that cannot be parsed was never shown.
	at := slices.IndexFunc(files, func(file patch.File) bool { return file.Version() == version })
	if at < 0 {
		return ChangedFile{}, refuse.Conflict("This file has changed since you loaded it. Load the files again.")
	}
	return ChangedFile{files[at], t}, nil
}

// MarkViewed sets or clears a person's own mark on a file. The mark does not apply once the file changes.
func (s *Service) MarkViewed(ctx context.Context, by store.User, file ChangedFile, viewed bool) error {
	mark := store.ViewedMark{UserID: by.ID, Path: file.Path, Version: file.Version(), Viewed: viewed}
	return s.Store.SaveViewedMark(ctx, file.task, mark)
}

// Expand returns rows for some of a file's hidden lines, as patch.File.Expand does.
func (s *Service) Expand(ctx context.Context, file ChangedFile, hidden, shown patch.Span) ([]patch.Row, error) {
	old, err := s.readBlob(ctx, file, file.OldBlob)
	if err != nil {
		return nil, err
	}
	rows, found := file.Expand(string(old), hidden, shown)
	if !found {
		return nil, refuse.Input("", "The diff does not hide those lines.")
	}
	return rows, nil
}

// Image returns an image as it was before a change, or after it. Its type comes from its bytes, and is one that cannot
// hold a script.
func (s *Service) Image(ctx context.Context, file ChangedFile, before bool) (data []byte, mime string, err error) {
	blob := file.NewBlob
	if before {
		blob = file.OldBlob
	}
	data, err = s.readBlob(ctx, file, blob)
	if err != nil {
		return nil, "", err
	}
	if len(data) > picture.MaxBytes {
		return nil, "", refuse.Input("", "This image is not shown: it is larger than %d MB.", picture.MaxBytes>>20)
	}
	info, err := picture.Inspect(data)
	if err != nil {
		return nil, "", refuse.Input("", "This image is not shown: %v.", err)
	}
	return data, info.MIME, nil
}

func (s *Service) readBlob(ctx context.Context, file ChangedFile, id string) ([]byte, error) {
	if id == "" {
		return nil, refuse.Input("", "The diff does not have that side of this file.")
	}
	const outcome = "the file could not be read"
	b, err := s.Branches.Open(ctx, file.task)
	if err != nil {
		return nil, refuse.IfKnown(outcome, err)
	}
	data, err := b.Mirror.ReadBlob(ctx, id)
	switch {
	case errors.Is(err, git.ErrTooLarge):
		return nil, refuse.Input("", "This file is too large to show. Check the branch out to see it.")
	case errors.Is(err, fs.ErrNotExist):
		return nil, refuse.Input("", "Handoff no longer has this version of the file. Look for it on the branch.")
	}
	return data, refuse.IfKnown(outcome, err)
}
