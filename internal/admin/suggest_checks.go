package admin

import (
	"context"
	"io/fs"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// SuggestionWait is how long enabling a repository waits for its files.
const SuggestionWait = 10 * time.Second

// SuggestChecks proposes checks from the files on the default branch. It leaves out those that the repository has.
func (s *Repositories) SuggestChecks(ctx context.Context, name string) ([]evidence.Suggestion, error) {
	repo, err := s.Repository(ctx, name)
	if err != nil {
		return nil, err
	}
	var suggestions []evidence.Suggestion
	err = s.readDefaultBranch(ctx, repo, func(files fs.FS) { suggestions = evidence.SuggestChecks(files) })
	return slices.DeleteFunc(suggestions, func(suggested evidence.Suggestion) bool {
		return hasCheck(repo.Rules.Checks, suggested.Run)
	}), err
}

// AddCheck gives a repository one more check, unless it has that command.
func (s *Repositories) AddCheck(ctx context.Context, name string, check task.Check) error {
	repo, err := s.Repository(ctx, name)
	if err != nil {
		return err
	}
	if err := s.checkCommandSecrets(ctx, repo, RepositoryChange{Checks: &[]task.Check{check}}); err != nil {
		return err
	}
	_, err = s.Store.ChangeRepository(ctx, repo.Name, func(repo *store.Repository) error {
		if hasCheck(repo.Rules.Checks, check.Run) {
			return nil
		}
		return changeChecks(&repo.Rules.Checks, new(append(repo.Rules.Checks, check)))
	})
	return err
}

func hasCheck(checks []task.Check, run string) bool {
	return slices.ContainsFunc(checks, func(check task.Check) bool { return check.Run == run })
}
