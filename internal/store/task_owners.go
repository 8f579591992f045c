package store

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/task"
)

func accountKey(p task.Person) string { return "#" + strconv.FormatInt(p.CreatorID(), 10) }

// ownersOf returns the value of the column "owners": names separated by spaces. A task that someone has claimed still
// belongs to its teams too.
func ownersOf(t task.Task) string {
	var keys []string
	switch {
	case t.Claimed():
		keys = append(keys, accountKey(t.Claimant))
		for _, team := range t.Teams() {
			keys = append(keys, "@"+team)
		}
	case len(t.CodeOwners) > 0:
		keys = t.CodeOwners
	default:
		keys = append(keys, accountKey(t.Requester))
	}
	return ownerKey(strings.Join(keys, " "))
}

// ownerKey pads a name with spaces, so that a substring search of the column does not match a longer name.
func ownerKey(name string) string { return " " + strings.ToLower(name) + " " }

// namesOf lists every name under which a person may appear in the column "owners".
func namesOf(p task.Person) []string {
	names := []string{accountKey(p)}
	if p.Login != "" {
		names = append(names, "@"+p.Login)
	}
	if p.Email != "" {
		names = append(names, p.Email)
	}
	return names
}

type facetRow struct{ RepoKey, Kind, Name string }

func (facetRow) TableName() string { return "task_facets" }

const agentFacet, teamFacet = "agent", "team"

// noteFacets records the agent and the teams that a task has gained, for the queue's filter menus. Finding them in the
// tasks table would mean reading every task.
func (tx *transaction) noteFacets(before, t task.Task) error {
	var rows []facetRow
	if t.Agent != before.Agent {
		rows = append(rows, facetRow{repoKey(t.Repo), agentFacet, t.Agent})
	}
	// Insert in sorted order, so that two transactions cannot deadlock.
	for _, team := range slices.Sorted(slices.Values(t.Teams())) {
		if !slices.Contains(before.Teams(), team) {
			rows = append(rows, facetRow{repoKey(t.Repo), teamFacet, team})
		}
	}
	if rows == nil {
		return nil
	}
	return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&rows).Error
}

// Facets returns the agents and the teams that tasks have had, sorted by name. within is as in TaskFilter.
func (s *Store) Facets(ctx context.Context, within []string) (agents, teams []string, err error) {
	query := s.read(ctx).Distinct("kind", "name").Order("name")
	if within != nil {
		query = query.Where("repo_key IN ?", repoKeys(within))
	}
	var rows []facetRow
	err = query.Find(&rows).Error
	for _, row := range rows {
		if row.Kind == agentFacet {
			agents = append(agents, row.Name)
		} else {
			teams = append(teams, row.Name)
		}
	}
	return agents, teams, err
}
