package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/live"
)

// keyedTable is a table whose rows belong to a repository by its name.
type keyedTable struct {
	name, column string
	// uniqueWith has the other columns of the primary key, if column is part of it. Otherwise it is nil.
	uniqueWith []string
}

// keyedTables need only their column changed when a repository is renamed. The other tables that hold a repository's
// name each have a step in renaming.run. A test checks both against the schema.
var keyedTables = []keyedTable{
	{"policies", "scope", []string{}},
	{"poll_cursors", "repo_key", []string{}},
	{"github_repositories", "repo_key", []string{}},
	{"grants", "repo_key", []string{"user_id"}},
	{"triggers", "repo_key", []string{"number", "trigger_key"}},
	{"task_facets", "repo_key", []string{"kind", "name"}},
	{"spending", "repo_key", []string{"month"}},
	{"base_results", "repo_key", []string{"inputs"}},
	{"task_files", "repo_key", nil},
	{"outcomes", "repo_key", nil},
	{"memories", "repo_key", nil},
	{"eval_cases", "repo_key", []string{"commit_sha"}},
	{"eval_runs", "repo_key", nil},
	{"former_names", "repo_key", nil},
}

// RenameRepository gives a stored repository another name, with everything that belongs to it. It returns ErrDuplicate
// if another repository has that name.
func (s *Store) RenameRepository(ctx context.Context, from, to string) error {
	return s.write(ctx, func(tx *transaction) error {
		r, err := s.beginRenaming(tx, from, to)
		switch {
		case err != nil:
			return err
		case r.source.ID == 0:
			return ErrNotFound
		case r.target.ID != 0:
			return ErrDuplicate
		}
		if r.from != r.to { // What an earlier repository has left under the new name would win each conflict.
			if err := tx.clearName(r.to); err != nil {
				return err
			}
		}
		return r.run()
	})
}

// CurrentName returns the name of the repository that was once called former, or "" if there is none.
func (s *Store) CurrentName(ctx context.Context, former string) (string, error) {
	if !storable(former) {
		return "", nil
	}
	var row repositoryRow
	err := s.read(ctx).Limit(1).
		Find(&row, "name_key = (SELECT repo_key FROM former_names WHERE former_key = ?)", repoKey(former)).Error
	return row.Document.Name, err
}

// renaming moves all that is stored under one name of a repository to another.
//
// Both names can be in use for one repository on GitHub, if it was renamed before Handoff knew its ID. The two are then
// merged, and what is under the new name wins a conflict.
type renaming struct {
	store *Store
	tx    *transaction
	// from and to are keys. name is to as people spell it.
	from, to, name string
	// source and target are the repositories that are stored under the two names, or zero.
	source, target repositoryRow
}

func (s *Store) beginRenaming(tx *transaction, from, to string) (renaming, error) {
	r := renaming{store: s, tx: tx, from: repoKey(from), to: repoKey(to), name: to}
	err := tx.Clauses(forUpdate).Limit(1).Find(&r.source, "name_key = ?", r.from).Error
	if err == nil && r.to != r.from {
		err = tx.Clauses(forUpdate).Limit(1).Find(&r.target, "name_key = ?", r.to).Error
	}
	return r, err
}

func (r renaming) run() error {
	steps := []func() error{
		r.copyRepository, r.moveTasks, r.moveIssueJobs, r.moveAutomations, r.addSpending, r.moveKeyedTables,
		r.moveValues, r.moveSelections, r.moveSettings, r.moveEndpointScopes, r.leaveName,
	}
	if r.from == r.to { // Only the letter case changes.
		steps = []func() error{r.copyRepository, r.moveTasks, r.moveAutomations}
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return fmt.Errorf("renaming %s to %s: %w", r.from, r.name, err)
		}
	}
	if r.source.ID != 0 {
		r.tx.audit("repository.renamed", Scope(r.name), "from "+r.source.Document.Name)
	}
	// Nodes cache permissions and tokens by name.
	r.tx.topics = append(r.tx.topics, live.Queue, live.Access, live.Installations)
	return nil
}

// copyRepository stores the repository under its new name. Foreign keys refer to the name, so the old row has to stay
// until leaveName.
func (r renaming) copyRepository() error {
	if r.source.ID == 0 || r.target.Document.Enabled || r.target.Document.OptedOut {
		return nil // Someone has set the repository up under its new name, and those settings are the newer ones.
	}
	repo, err := r.store.editableCopy(r.source)
	if err != nil {
		return err
	}
	repo.Name = r.name
	sealed, err := r.store.seal(credentialLabel(repo.Name), repo.Credential)
	if err != nil {
		return err
	}
	replace := clause.OnConflict{Columns: []clause.Column{{Name: "name_key"}}, UpdateAll: true}
	return r.tx.Clauses(replace).Create(&repositoryRow{NameKey: r.to, Document: repo, SealedCredential: sealed}).Error
}

// leaveName deletes the old row, gives its ID to the new one, and lets the old name lead to the new.
func (r renaming) leaveName() error {
	if err := r.tx.takeName(r.to); err != nil {
		return err
	}
	err := r.tx.Exec(`INSERT INTO former_names (former_key, repo_key) VALUES (?, ?)
		ON CONFLICT (former_key) DO UPDATE SET repo_key = excluded.repo_key`, r.from, r.to).Error
	if err != nil || r.source.ID == 0 {
		return err
	}
	if err := r.tx.Exec("DELETE FROM repositories WHERE name_key = ?", r.from).Error; err != nil {
		return err
	}
	return r.tx.Exec("UPDATE repositories SET id = ? WHERE name_key = ?", r.source.ID, r.to).Error
}

// takeName keeps a name from leading to the repository that had it before.
func (tx *transaction) takeName(name string) error {
	return tx.Exec("DELETE FROM former_names WHERE former_key = ?", repoKey(name)).Error
}

func (r renaming) moveKeyedTables() error {
	for _, table := range keyedTables {
		if err := r.moveRows(table, r.from, r.to); err != nil {
			return err
		}
	}
	return r.moveRows(keyedTable{"turns", "party", []string{}}, repositoryTenant(r.from), repositoryTenant(r.to))
}

func (r renaming) moveRows(table keyedTable, from, to string) error {
	if table.uniqueWith != nil {
		same := ""
		for _, column := range table.uniqueWith {
			same += fmt.Sprintf(" AND kept.%s = %s.%[1]s", column, table.name)
		}
		conflicting := fmt.Sprintf(
			"DELETE FROM %s WHERE %s = ? AND EXISTS (SELECT 1 FROM %[1]s kept WHERE kept.%[2]s = ?%s)",
			table.name, table.column, same)
		if err := r.tx.Exec(conflicting, from, to).Error; err != nil {
			return err
		}
	}
	return r.tx.Table(table.name).Where(table.column+" = ?", from).Update(table.column, to).Error
}

// addSpending adds up the months in which both names have spent, before the old name's rows lose the conflict.
func (r renaming) addSpending() error {
	return r.tx.Exec(`UPDATE spending SET calls = spending.calls + former.calls,
		tokens = spending.tokens + former.tokens, cost = spending.cost + former.cost,
		unpriced = spending.unpriced + former.unpriced
		FROM spending former WHERE former.repo_key = ? AND spending.repo_key = ? AND former.month = spending.month`,
		r.from, r.to).Error
}

func (r renaming) moveAutomations() error {
	var rows []automationRow
	if err := r.tx.Clauses(forUpdate).Order("id").Find(&rows, "repo_key = ?", r.from).Error; err != nil {
		return err
	}
	for _, row := range rows {
		row.RepoKey = r.to
		row.Document.Repo = r.name
		if err := r.tx.Save(&row).Error; err != nil {
			return err
		}
	}
	return nil
}

// moveValues encrypts the repository's secrets and variables again, because each is tied to its scope.
func (r renaming) moveValues() error {
	values, err := r.store.lockValues(r.tx, Scope(r.from).Organization())
	if err != nil {
		return err
	}
	for _, value := range values {
		if value.Scope.key() != r.from {
			continue
		}
		value.Scope = Scope(r.name)
		row := valueRow{Scope: r.to, Name: value.Name, Document: value}
		row.Sealed = r.store.box.Seal(row.label(), []byte(value.Text))
		if err := r.tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&row).Error; err != nil {
			return err
		}
	}
	return r.tx.Delete(&valueRow{}, "scope = ?", r.from).Error
}

// moveSelections updates the organization's values that are for selected repositories. One that has gone to another
// owner is no longer selected.
func (r renaming) moveSelections() error {
	organization := Scope(r.from).Organization()
	var rows []valueRow
	if err := r.tx.Find(&rows, "scope = ?", organization.key()).Error; err != nil {
		return err
	}
	for _, row := range rows {
		at := slices.IndexFunc(row.Document.Selected, r.isOldName)
		if at < 0 {
			continue
		}
		row.Document.Selected[at] = r.name
		if Scope(r.to).Organization() != organization {
			row.Document.Selected = slices.Delete(row.Document.Selected, at, at+1)
		}
		if err := r.tx.Save(&row).Error; err != nil {
			return err
		}
	}
	return nil
}

func (r renaming) isOldName(name string) bool { return repoKey(name) == r.from }

// moveSettings moves the settings whose names end in "of owner/repo". Each is encrypted under its name.
func (r renaming) moveSettings() error {
	var rows []settingRow
	if err := r.tx.Clauses(forUpdate).Find(&rows, "name LIKE ?", "% of "+r.from).Error; err != nil {
		return err
	}
	for _, row := range rows {
		subject, isOurs := strings.CutSuffix(row.Name, r.from) // For LIKE, an underscore is any character.
		if !isOurs {
			continue
		}
		plain, err := r.store.box.Open(settingLabel(row.Name), row.Sealed)
		if err != nil {
			return err
		}
		moved := settingRow{subject + r.to, r.store.box.Seal(settingLabel(subject+r.to), plain)}
		if err := r.tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&moved).Error; err != nil {
			return err
		}
		if err := r.tx.Delete(&row).Error; err != nil {
			return err
		}
	}
	return nil
}

func (r renaming) moveEndpointScopes() error {
	var rows []endpointRow
	if err := r.tx.Clauses(forUpdate).Select("id", "document").Order("id").Find(&rows).Error; err != nil {
		return err
	}
	for _, row := range rows {
		at := slices.IndexFunc(row.Document.Scopes, r.isOldName)
		if at < 0 {
			continue
		}
		row.Document.Scopes[at] = r.name
		if err := r.tx.Select("document").Updates(&row).Error; err != nil {
			return err
		}
	}
	return nil
}
