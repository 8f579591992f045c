package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/task"
)

// RemoveRepository deletes a repository with its tasks and all that is stored under its name, so that a later
// repository of that name inherits nothing. It returns task.ErrStale if one of the tasks is running.
//
// The audit log stays. So do the spending and the figures for insights, under a name that no repository can have.
func (s *Store) RemoveRepository(ctx context.Context, name string) error {
	return s.write(ctx, func(tx *transaction) error {
		r := removal{tx: tx, key: repoKey(name)}
		if err := tx.Clauses(forUpdate).Take(&r.row, "name_key = ?", r.key).Error; err != nil {
			return found(err)
		}
		steps := []func() error{
			r.deleteTasks, r.deleteAutomations, r.deleteJobs, r.keepFigures, r.deleteSettings, r.leaveSelections,
			r.leaveEndpoints, r.deleteRows, r.ignorePastTriggers,
		}
		for _, step := range steps {
			if err := step(); err != nil {
				return fmt.Errorf("removing %s: %w", name, err)
			}
		}
		tx.topics = append(tx.topics, live.Queue, live.Access, live.Installations)
		return nil
	})
}

// removal has the steps that remove one repository.
type removal struct {
	tx  *transaction
	key string
	row repositoryRow
}

func (r *removal) isName(name string) bool { return repoKey(name) == r.key }

func (r *removal) deleteTasks() error {
	var ids []string
	if err := r.tx.Model(&taskRow{}).Where("repo_key = ?", r.key).Order("id").Pluck("id", &ids).Error; err != nil {
		return err
	}
	for _, id := range ids {
		t, err := r.tx.lockTask(id)
		if err != nil {
			return err
		}
		if err := r.tx.deleteTask(t); err != nil {
			return err
		}
	}
	r.tx.audit("repository.removed", Scope(r.key), "with "+task.Count(len(ids), "task"))
	return nil
}

func (r *removal) deleteAutomations() error {
	err := r.tx.Exec("DELETE FROM jobs WHERE kind = ? AND subject IN (SELECT id FROM automations WHERE repo_key = ?)",
		AutomationJob, r.key).Error
	if err != nil {
		return err
	}
	return r.tx.Delete(&automationRow{}, "repo_key = ?", r.key).Error
}

// deleteJobs deletes the repository's own jobs, and those that read its issues.
func (r *removal) deleteJobs() error {
	issues := r.key + "#"
	return r.tx.Exec("DELETE FROM jobs WHERE subject = ? OR (kind = ? AND substr(subject, 1, ?) = ?)",
		r.key, IssueSyncJob, len(issues), issues).Error
}

// keepFigures sets aside what the repository has cost, which still counts towards the instance's budget.
func (r *removal) keepFigures() error {
	aside := fmt.Sprintf("%s (removed, %d)", r.key, r.row.ID)
	for _, table := range []string{"spending", "outcomes"} {
		if err := r.tx.Table(table).Where("repo_key = ?", r.key).Update("repo_key", aside).Error; err != nil {
			return err
		}
	}
	return nil
}

// deleteSettings deletes the settings whose names end in "of owner/repo".
func (r *removal) deleteSettings() error {
	var names []string
	if err := r.tx.Model(&settingRow{}).Where("name LIKE ?", "% of "+r.key).Pluck("name", &names).Error; err != nil {
		return err
	}
	// For LIKE, an underscore is any character.
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, r.key) })
	return r.tx.Delete(&settingRow{}, "name IN ?", names).Error
}

// leaveSelections takes the repository off the organization's values that are for selected repositories.
func (r *removal) leaveSelections() error {
	var rows []valueRow
	if err := r.tx.Clauses(forUpdate).Find(&rows, "scope = ?", Scope(r.key).Organization().key()).Error; err != nil {
		return err
	}
	for _, row := range rows {
		if !slices.ContainsFunc(row.Document.Selected, r.isName) {
			continue
		}
		row.Document.Selected = slices.DeleteFunc(row.Document.Selected, r.isName)
		if err := r.tx.Save(&row).Error; err != nil {
			return err
		}
	}
	return nil
}

// leaveEndpoints takes the repository off outgoing webhooks. A webhook for this repository alone is deleted, because
// one without scopes would be told about every repository.
func (r *removal) leaveEndpoints() error {
	var rows []endpointRow
	if err := r.tx.Clauses(forUpdate).Select("id", "document").Order("id").Find(&rows).Error; err != nil {
		return err
	}
	for _, row := range rows {
		if !slices.ContainsFunc(row.Document.Scopes, r.isName) {
			continue
		}
		row.Document.Scopes = slices.DeleteFunc(row.Document.Scopes, r.isName)
		err := r.tx.Select("document").Updates(&row).Error
		if err == nil && len(row.Document.Scopes) == 0 {
			err = r.tx.removeEndpoint(row.Document)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *removal) deleteRows() error {
	if err := r.tx.clearName(r.key); err != nil {
		return err
	}
	return r.tx.Delete(&repositoryRow{}, "name_key = ?", r.key).Error
}

// ignorePastTriggers keeps what has already happened on GitHub from starting tasks again, if the repository returns
// because its organization is enabled.
func (r *removal) ignorePastTriggers() error {
	if !r.row.Document.OnGitHub() {
		return nil
	}
	return r.tx.Create(&policyRow{Scope: r.key, Document: Policy{AgentChangedAt: r.tx.now}}).Error
}

// clearName deletes the rows that belong to a repository by its key alone.
func (tx *transaction) clearName(key string) error {
	for _, table := range keyedTables {
		if err := tx.Exec("DELETE FROM "+table.name+" WHERE "+table.column+" = ?", key).Error; err != nil {
			return err
		}
	}
	if err := tx.Exec("DELETE FROM turns WHERE party = ?", repositoryTenant(key)).Error; err != nil {
		return err
	}
	return tx.Delete(&valueRow{}, "scope = ?", key).Error
}
