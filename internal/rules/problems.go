package rules

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/task"
)

// Checker finds the problems in rules. That lists every file of a repository, so it remembers each repository's last
// answer. It is safe for concurrent use.
type Checker struct {
	// last maps a repository's name to its answer.
	last sync.Map
}

type answer struct {
	pins     []task.Pin
	problems []repoconfig.Diagnostic
}

// Problems returns everything in the rules that cannot be read or can match nothing, errors first.
func (c *Checker) Problems(ctx context.Context, s *Set) ([]repoconfig.Diagnostic, error) {
	repo := s.pins[0].Repo
	if last, found := c.last.Load(repo); found && slices.Equal(last.(answer).pins, s.pins) {
		return last.(answer).problems, nil
	}
	files, err := s.mirror.Files(ctx, s.commit)
	if err != nil {
		return nil, fmt.Errorf("listing the default branch's files: %w", err)
	}
	problems := slices.Concat(s.Diagnostics, s.CheckAgainst(s.Files, slices.Sorted(maps.Keys(files))))
	if err := s.Files.Err(); err != nil {
		return nil, err
	}
	// "error" sorts before "warning".
	slices.SortStableFunc(problems, func(a, b repoconfig.Diagnostic) int { return cmp.Compare(a.Severity, b.Severity) })
	c.last.Store(repo, answer{pins: s.pins, problems: problems})
	return problems, nil
}
