package delegate

import (
	"context"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/refuse"
)

// maxBranches is the most branches that are offered. Any other can still be typed.
const maxBranches = 1000

// Branches returns the branches that a task in the repository can start from: the default branch first, and tasks'
// branches last.
func (s *Tasks) Branches(ctx context.Context, name string) ([]string, error) {
	repo, err := s.Repositories.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*lookupTimeout)
	defer cancel()
	remote, err := s.Settings.Remote(ctx, repo)
	if err != nil {
		return nil, refuse.Because("", err)
	}
	branches, err := remote.Branches(ctx)
	if err != nil {
		return nil, refuse.Because("", err)
	}
	var ofPeople, ofTasks []string
	for i, branch := range branches {
		if i > 0 && strings.HasPrefix(branch, repo.Rules.Prefix()) {
			ofTasks = append(ofTasks, branch)
		} else {
			ofPeople = append(ofPeople, branch)
		}
	}
	return slices.Concat(ofPeople, ofTasks)[:min(len(branches), maxBranches)], nil
}
