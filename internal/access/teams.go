package access

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/task"
)

// teamLifeFactor is how many times longer than a role a team's members are cached. A team grants nothing in Handoff.
const teamLifeFactor = 10

// TeamsOf returns the teams on GitHub that a person is in, among those that own a task, as "org/team". within is as in
// store.TaskFilter. While GitHub cannot be reached, it goes by the members that it last saw.
func (c *Checker) TeamsOf(ctx context.Context, person task.Person, within []string) ([]string, error) {
	if person.Login == "" {
		return nil, nil
	}
	repoOf, err := c.Store.TeamRepositories(ctx, within)
	if err != nil {
		return nil, err
	}
	var teams []string
	var mu sync.Mutex
	var lookups errgroup.Group
	lookups.SetLimit(ParallelLookups)
	for team, repo := range repoOf {
		lookups.Go(func() error {
			if slices.Contains(c.membersOf(ctx, team, repo), person.ID) {
				mu.Lock()
				defer mu.Unlock()
				teams = append(teams, team)
			}
			return nil
		})
	}
	err = lookups.Wait()
	slices.Sort(teams)
	return teams, err
}

// membersOf asks with the token of repo, which belongs to the team's organization.
func (c *Checker) membersOf(ctx context.Context, team, repo string) []int64 {
	return c.members.get(ctx, team, teamLifeFactor*c.life(), func(ctx context.Context) ([]int64, error) {
		client, err := c.Settings.GitHubClient(ctx)
		if err != nil {
			return nil, err
		}
		_, slug, _ := strings.Cut(team, "/")
		members, err := client.TeamMembers(ctx, repo, slug)
		if err != nil {
			slog.Warn("GitHub did not list a team's members", "team", team, "error", fault.Explain(err))
		}
		if github.IsUnavailable(err) { // There is no such team, or Handoff may not see it.
			return nil, nil
		}
		return members, err
	}).value
}
