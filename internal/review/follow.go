package review

import (
	"context"
	"log/slog"
	"sync"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/thread"
)

// follower finds lines again in other versions of a task's files. It compares each pair of versions only once.
type follower struct {
	task  task.Task
	shown Changes
	open  func() (*branch.Branch, error)
	known map[[2]string]moves
}

type moves struct {
	files   []patch.File
	isKnown bool
}

func newFollower(ctx context.Context, branches *branch.Opener, t task.Task, shown Changes) follower {
	open := sync.OnceValues(func() (*branch.Branch, error) { return branches.Open(ctx, t) })
	return follower{task: t, shown: shown, open: open, known: map[[2]string]moves{}}
}

// place returns where the shown diff has the lines, and what has become of them.
func (f follower) place(ctx context.Context, lines thread.Lines) (thread.Lines, LinesState) {
	if lines.In == "" {
		return f.placeByQuote(ctx, lines)
	}
	now, state := f.follow(ctx, lines, f.shown.New)
	if !lines.Removed || state == LinesUnknown {
		return now, state
	}
	if state == LinesUnchanged { // The file has the base's lines again.
		now.Removed = false
		return now, LinesChanged
	}
	removed, state := f.follow(ctx, lines, f.shown.Old)
	if state != LinesUnchanged { // The diff starts after they were removed.
		removed = thread.Lines{Removed: true}
	}
	removed.Path = now.Path
	return removed, LinesUnchanged
}

// placeByQuote is for a comment that was stored without the version of its file.
func (f follower) placeByQuote(ctx context.Context, lines thread.Lines) (thread.Lines, LinesState) {
	row, found := patch.Find(f.moves(ctx, f.shown.Old, f.shown.New).files, lines.Path, lines.Line, lines.Removed)
	if !found || thread.QuoteOf(row.Text) != lines.Quote {
		return thread.Lines{Path: lines.Path}, LinesUnknown
	}
	return lines, LinesUnchanged
}

func (f follower) follow(ctx context.Context, lines thread.Lines, to string) (thread.Lines, LinesState) {
	between := f.moves(ctx, lines.In, to)
	if !between.isKnown {
		return thread.Lines{Path: lines.Path}, LinesUnknown
	}
	now, touched := lines.Follow(between.files)
	if touched {
		return now, LinesChanged
	}
	return now, LinesUnchanged
}

func (f follower) moves(ctx context.Context, from, to string) moves {
	pair := [2]string{from, to}
	if _, isCached := f.known[pair]; !isCached {
		f.known[pair] = f.compare(ctx, from, to)
	}
	return f.known[pair]
}

// compare returns unknown moves if the branch cannot be read, which is no reason to keep comments from a reviewer.
func (f follower) compare(ctx context.Context, from, to string) moves {
	switch {
	case from == to:
		return moves{isKnown: true}
	case from == f.shown.Old && to == f.shown.New && !f.shown.Truncated:
		files, err := patch.Parse(f.shown.Patch)
		return moves{files, err == nil}
	}
	b, err := f.open()
	if err == nil {
		err = b.Require(ctx, f.task, []string{from, to})
	}
	if err != nil {
		slog.Warn("following a comment's lines failed", "task", f.task.ID, "error", err)
		return moves{}
	}
	files, isKnown := b.Moves(ctx, from, to)
	return moves{files, isKnown}
}
