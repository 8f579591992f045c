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

// ownersOf gives the column "owners". A team keeps a task that someone has claimed.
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

// ownerKey pads a name, so that looking for it in the column finds no longer one.
func ownerKey(name string) string { return " " + strings.ToLower(name) + " " }

// namesOf lists all that may stand for a person in that column.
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

// noteFacets remembers the agent and the teams that a task has gained. Finding them among the tasks would read every one.
func (tx *transaction) noteFacets(before, t task.Task) error {
	var rows []facetRow
	if t.Agent != before.Agent {
		rows = append(rows, facetRow{repoKey(t.Repo), agentFacet, t.Agent})
	}
	// In one order, so that two transactions cannot wait for each other.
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

// Facets returns the agents and the teams that tasks have had, by name. Within is as in a TaskFilter.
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
