package delegate

import (
	"context"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/rules"
	"github.com/handoff/handoff/internal/task"
)

// SuggestionWait is how long enabling a repository waits for its files.
const SuggestionWait = 10 * time.Second

// SuggestChecks returns the checks that the default branch's files point to, less those that the repository has.
func (s *Service) SuggestChecks(ctx context.Context, name string) ([]evidence.Suggestion, error) {
	repo, err := s.Repository(ctx, name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, agentsTimeout)
	defer cancel()
	files, err := rules.DefaultFiles(ctx, s.Settings, repo)
	if err != nil {
		return nil, refuseFor("", err)
	}
	return slices.DeleteFunc(evidence.SuggestChecks(files), func(suggested evidence.Suggestion) bool {
		return hasCheck(repo.Rules.Checks, suggested.Run)
	}), files.Err()
}

// AddCheck gives a repository one more check, unless it has that command.
func (s *Service) AddCheck(ctx context.Context, name string, check task.Check) error {
	repo, err := s.Repository(ctx, name)
	if err == nil && !hasCheck(repo.Rules.Checks, check.Run) {
		_, err = s.UpdateRepository(ctx, name, RepositoryChange{Checks: new(append(repo.Rules.Checks, check))})
	}
	return err
}

func hasCheck(checks []task.Check, run string) bool {
	return slices.ContainsFunc(checks, func(check task.Check) bool { return check.Run == run })
}
