package admin

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const maxIgnoredChecks, maxIgnoredCheckName = 100, 255

func changeIgnoredChecks(repo *store.Repository, names *[]string) error {
	if names == nil {
		return nil
	}
	var kept []string
	for _, name := range *names {
		name = untrusted.Pasted(name)
		switch {
		case name == "", slices.ContainsFunc(kept, func(known string) bool { return strings.EqualFold(known, name) }):
			continue
		case utf8.RuneCountInString(name) > maxIgnoredCheckName || strings.ContainsFunc(name, unicode.IsControl):
			return refuse.Input("ignored_checks", "A check's name is one line of at most %d characters.",
				maxIgnoredCheckName)
		case len(kept) == maxIgnoredChecks:
			return refuse.Input("ignored_checks", "Up to %d checks can be ignored.", maxIgnoredChecks)
		case !repo.OnGitHub():
			return refuse.Input("ignored_checks", "Only checks on GitHub can be ignored, and plain git has none.")
		}
		kept = append(kept, name)
	}
	repo.IgnoredChecks = kept
	return nil
}

// judgeAgain has a repository's tasks look at GitHub's checks now. An idle task might otherwise not look for an hour.
func judgeAgain(ctx context.Context, db *store.Store, repo string) error {
	tasks, err := db.Tasks(ctx, store.TaskFilter{Repo: repo, Phases: task.OpenPhases})
	for _, t := range tasks {
		if t.AwaitsRemoteChecks() {
			err = errors.Join(err, db.SyncSoon(ctx, t.ID))
		}
	}
	return err
}
