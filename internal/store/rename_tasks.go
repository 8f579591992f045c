package store

import (
	"encoding/json"
	"fmt"

	"github.com/handoff/handoff/internal/task"
)

func (r renaming) moveTasks() error {
	var ids []string
	err := r.tx.Model(&taskRow{}).Clauses(forUpdate).Where("repo_key = ?", r.from).Order("id").Pluck("id", &ids).Error
	if err != nil {
		return err
	}
	for _, id := range ids {
		if err := r.moveTask(id); err != nil {
			return fmt.Errorf("moving task %s: %w", id, err)
		}
	}
	return r.indexTasksAgain()
}

func (r renaming) moveTask(id string) error {
	t, err := loadTask(r.tx.DB, id)
	if err != nil {
		return err
	}
	t = t.InRenamedRepository(r.name)
	if err := r.tx.Select("repo_key", "document").Updates(rowOf(t)).Error; err != nil || r.from == r.to {
		return err
	}
	if err := r.moveSession(t); err != nil {
		return err
	}
	sync := Job{Kind: SyncJob, Subject: id}
	running, err := r.isRunning(sync)
	if err != nil || !running && t.Phase.Over() {
		return err
	}
	// A sync that is running has the old name. Any other task may have missed a webhook that had the new one.
	r.tx.topics = append(r.tx.topics, id)
	if err := r.tx.revoke(sync); err != nil {
		return err
	}
	return r.tx.scheduleBy(sync, r.tx.now)
}

// moveSession puts a task's session in the new name's group. A running session looks secrets, rules and budgets up by
// the name that it started with, so it is paused as by a stop, and goes on from there under the new name.
func (r renaming) moveSession(t task.Task) error {
	job := Job{Kind: SessionJob, Subject: t.ID}
	group, err := r.tx.storedGroup(job)
	if err != nil || group.Repo == "" {
		return err
	}
	group.Repo = r.to
	if err := job.row(r.tx.DB).Update("line", group.key()).Error; err != nil {
		return err
	}
	running, err := r.isRunning(job)
	if err != nil || !running {
		return err
	}
	if err := r.tx.allowLastWrite(job); err != nil {
		return err
	}
	if err := r.tx.revoke(job); err != nil {
		return err
	}
	return r.tx.runSession(t, 0)
}

func (r renaming) isRunning(job Job) (bool, error) {
	var leases int64
	err := job.row(r.tx.DB).Where("lease_until IS NOT NULL").Count(&leases).Error
	return leases > 0, err
}

// indexTasksAgain updates SQLite's search index, which has each task's repository among its words.
func (r renaming) indexTasksAgain() error {
	if onPostgres(r.tx.DB) {
		return nil
	}
	const moved = "(SELECT serial FROM tasks WHERE repo_key = ?)"
	if err := r.tx.Exec("DELETE FROM task_words WHERE rowid IN "+moved, r.to).Error; err != nil {
		return err
	}
	return r.tx.Exec(`INSERT INTO task_words (rowid, words, numbers, filters)
		SELECT * FROM task_texts WHERE serial IN `+moved, r.to).Error
}

// moveIssueJobs schedules the repository's own jobs under the new name. The issue syncs stay under the old name too,
// because they may be for another repository that has taken it. A sync that finds nothing new is harmless.
func (r renaming) moveIssueJobs() error {
	const unfinished = "(run_at IS NOT NULL OR lease_until IS NOT NULL)"
	var payloads []string
	prefix := r.from + "#"
	err := r.tx.Table("jobs").
		Where("kind = ? AND substr(subject, 1, ?) = ? AND "+unfinished, IssueSyncJob, len(prefix), prefix).
		Pluck("payload", &payloads).Error
	if err != nil {
		return err
	}
	for _, payload := range payloads {
		var issue IssueRef
		if err := json.Unmarshal([]byte(payload), &issue); err != nil {
			return err
		}
		if err := r.tx.scheduleIssueSync(IssueRef{Repo: r.name, Number: issue.Number}); err != nil {
			return err
		}
	}
	var own []Job
	if err := r.tx.Table("jobs").Where("subject = ? AND "+unfinished, r.from).Find(&own).Error; err != nil {
		return err
	}
	for _, job := range own {
		if err := r.tx.revoke(job); err != nil {
			return err
		}
		if err := r.tx.scheduleBy(Job{Kind: job.Kind, Subject: r.to}, r.tx.now); err != nil {
			return err
		}
	}
	return nil
}
