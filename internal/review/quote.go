package review

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/thread"
	"github.com/handoff/handoff/internal/untrusted"
)

// quoted checks that one of the changed files has the lines, and returns them with their text.
func (s *Service) quoted(ctx context.Context, t task.Task, shown Changes, lines thread.Lines) (thread.Lines, error) {
	if lines.StartLine == lines.Line {
		lines.StartLine = 0
	}
	if lines.StartLine < 0 || lines.StartLine > lines.Line {
		return lines, refuse.Input("start_line", "The first line must come before the last.")
	}
	missing := refuse.Input("line", "The diff has no such line %d in %q.", lines.Line, untrusted.Line(lines.Path, 200))
	files, _ := patch.Parse(shown.Patch) // A file that cannot be parsed has no line to comment on.
	i := slices.IndexFunc(files, func(f patch.File) bool { return f.Path == lines.Path && !f.Binary })
	if i < 0 || lines.Line < 1 {
		return lines, missing
	}
	path := lines.Path
	lines.In = shown.New
	if lines.Removed {
		if _, isRemoved := patch.Find(files, path, lines.Line, true); !isRemoved || shown.Range != (Range{}) {
			return lines, missing
		}
		path = cmp.Or(files[i].OldPath, path)
		lines.In = shown.Old
	}
	texts := textsIn(files[i], lines)
	if int64(len(texts)) <= lines.Line-lines.First() {
		all, err := s.fileLines(ctx, t, lines.In, path)
		if err != nil {
			return lines, err
		}
		if int64(len(all)) < lines.Line {
			return lines, missing
		}
		texts = all[lines.First()-1 : lines.Line]
	}
	lines.Quote = thread.QuoteOf(texts...)
	return lines, nil
}

// textsIn returns those of the lines that a file's hunks have.
func textsIn(file patch.File, lines thread.Lines) (texts []string) {
	for _, row := range file.Rows() {
		number := row.New
		if lines.Removed {
			number = row.Old
		}
		if lines.First() <= number && number <= lines.Line {
			texts = append(texts, row.Text)
		}
	}
	return texts
}

// fileLines returns no lines for a file that the version lacks.
func (s *Service) fileLines(ctx context.Context, t task.Task, version, path string) ([]string, error) {
	b, err := s.Branches.Open(ctx, t)
	if err != nil {
		return nil, unreadable(err)
	}
	content, err := fs.ReadFile(b.Mirror.Tree(ctx, version), path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(content) == 0 {
		return nil, nil
	}
	text := strings.ToValidUTF8(strings.TrimSuffix(string(content), "\n"), "\uFFFD")
	return strings.Split(text, "\n"), unreadable(err)
}
