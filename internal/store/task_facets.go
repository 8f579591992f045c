package store

import (
	"context"
	"slices"
	"strings"

	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/task"
)

// facetRow is a choice in one of the queue's filter menus. Finding the choices in the tasks table would mean reading
// every task.
type facetRow struct{ RepoKey, Kind, Name string }

func (facetRow) TableName() string { return "task_facets" }

const agentFacet, personFacet, teamFacet = "agent", "person", "team"

// facetsOf returns a task's facets. They are sorted, so that two transactions that insert them cannot deadlock.
func facetsOf(t task.Task) (rows []facetRow) {
	if t.InEval() {
		return nil
	}
	if t.Agent != "" {
		rows = append(rows, facetRow{repoKey(t.Repo), agentFacet, t.Agent})
	}
	for _, owner := range slices.Sorted(strings.FieldsSeq(ownersOf(t))) {
		if !strings.Contains(owner, "/") {
			rows = append(rows, facetRow{repoKey(t.Repo), personFacet, owner})
		}
	}
	for _, team := range slices.Sorted(slices.Values(t.Teams())) {
		rows = append(rows, facetRow{repoKey(t.Repo), teamFacet, team})
	}
	return rows
}

// noteFacets records the facets that a task has gained.
func (tx *transaction) noteFacets(before, t task.Task) error {
	known := facetsOf(before)
	gained := slices.DeleteFunc(facetsOf(t), func(row facetRow) bool { return slices.Contains(known, row) })
	if len(gained) == 0 {
		return nil
	}
	return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&gained).Error
}

// Facets are the agents, the teams and the owners that tasks have had, sorted by name.
type Facets struct {
	Agents, Teams []string
	// people are named as in the column "owners".
	people []string
}

// HasOwner reports whether the person has owned a task by name, and not only through a team.
func (f Facets) HasOwner(person task.Person) bool {
	return slices.ContainsFunc(namesOf(person),
		func(name string) bool { return slices.Contains(f.people, strings.ToLower(name)) })
}

// Facets returns the facets of some repositories. within is as in TaskFilter.
func (s *Store) Facets(ctx context.Context, within []string) (facets Facets, err error) {
	query := s.read(ctx).Distinct("kind", "name").Order("name")
	if within != nil {
		query = query.Where("repo_key IN ?", repoKeys(within))
	}
	var rows []facetRow
	err = query.Find(&rows).Error
	for _, row := range rows {
		switch row.Kind {
		case agentFacet:
			facets.Agents = append(facets.Agents, row.Name)
		case teamFacet:
			facets.Teams = append(facets.Teams, row.Name)
		case personFacet:
			facets.people = append(facets.people, row.Name)
		}
	}
	return facets, err
}

// TeamRepositories maps each team that has owned a task to one such repository, which is on GitHub and belongs to the
// team's organization. within is as in TaskFilter.
func (s *Store) TeamRepositories(ctx context.Context, within []string) (map[string]string, error) {
	repos, err := s.Repositories(ctx)
	if err != nil {
		return nil, err
	}
	onGitHub := map[string]bool{}
	for _, repo := range repos {
		onGitHub[repoKey(repo.Name)] = repo.OnGitHub()
	}
	query := s.read(ctx).Where("kind = ?", teamFacet)
	if within != nil {
		query = query.Where("repo_key IN ?", repoKeys(within))
	}
	var rows []facetRow
	err = query.Find(&rows).Error
	repoOf := map[string]string{}
	for _, row := range rows {
		organization, _, _ := strings.Cut(row.Name, "/")
		if onGitHub[row.RepoKey] && strings.HasPrefix(row.RepoKey, organization+"/") {
			repoOf[row.Name] = row.RepoKey
		}
	}
	return repoOf, err
}
