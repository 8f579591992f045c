package store

import (
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/task"
)

// taskTables have a task_id column, and lose a task's rows when it is deleted. A test checks them against the schema.
var taskTables = []string{
	"events", "checkpoints", "diffs", "attachments", "publications", "review_threads", "draft_comments", "task_files",
	"large_file_parts", "git_states", "notice_deliveries", "viewed_files", "generated_files",
}

// DeleteTask removes a task with its log, checkpoints and jobs. It returns the task as it was, with task.ErrStale if it
// is running.
//
// The audit log, the month's spending and the figures for insights stay. So do the keys of the triggers that were
// handled, which keeps the same event on GitHub from starting the task again.
func (s *Store) DeleteTask(ctx context.Context, id string) (t task.Task, err error) {
	err = s.write(ctx, func(tx *transaction) error {
		t, err = tx.lockTask(id)
		if err != nil {
			return err
		}
		if err := tx.deleteTask(t); err != nil {
			return err
		}
		tx.auditTask(t, task.Action{Name: "task.deleted"})
		if t.SharedCause() != nil { // The outage's issue lists the task.
			return tx.recordEffects(t, []task.Effect{task.SyncOutage{}})
		}
		return nil
	})
	return t, err
}

// deleteTask deletes a locked task, or returns task.ErrStale if it is running.
func (tx *transaction) deleteTask(t task.Task) error {
	if t.Phase.Running() && !t.IsBaseline() { // A baseline has no work to lose, and nobody may have asked for it.
		return task.ErrStale
	}
	steps := []func(task.Task) error{
		tx.deleteJobs, tx.closeOutcome, tx.unlinkAutomations, tx.deleteProposals, tx.deleteRows,
	}
	for _, step := range steps {
		if err := step(t); err != nil {
			return fmt.Errorf("deleting task %s: %w", t.ID, err)
		}
	}
	tx.topics = append(tx.topics, t.ID, live.Queue)
	return nil
}

// deleteJobs also tells any worker that still runs one of the task's jobs to give it up.
func (tx *transaction) deleteJobs(t task.Task) error {
	for _, kind := range []JobKind{SessionJob, SyncJob} {
		job := Job{Kind: kind, Subject: t.ID}
		tx.topics = append(tx.topics, job.RevocationTopic(), job.topic())
		if err := tx.Exec("DELETE FROM jobs WHERE kind = ? AND subject = ?", kind, t.ID).Error; err != nil {
			return err
		}
	}
	return nil
}

// closeOutcome keeps what the task cost, and frees its place under the cap on unreviewed work.
func (tx *transaction) closeOutcome(t task.Task) error {
	if !hasOutcome(t) {
		return nil
	}
	row := outcomeOf(t)
	row.Admission = ""
	row.Waits = false
	if row.Proposal == "open" {
		row.Proposal = string(task.Closed)
	}
	if err := tx.Save(&row).Error; err != nil {
		return err
	}
	return tx.wakeOldestWaiting(row.RepoKey)
}

// unlinkAutomations lets an automation run again whose last task this was.
func (tx *transaction) unlinkAutomations(t task.Task) error {
	var rows []automationRow
	if err := tx.Clauses(forUpdate).Order("id").Find(&rows, "repo_key = ?", repoKey(t.Repo)).Error; err != nil {
		return err
	}
	for _, row := range rows {
		if row.Document.LastTaskID == t.ID {
			row.Document.LastTaskID = ""
			return tx.Save(&row).Error
		}
	}
	return nil
}

func (tx *transaction) deleteRows(t task.Task) error {
	for _, table := range taskTables {
		if err := tx.Exec("DELETE FROM "+quoted(table)+" WHERE task_id = ?", t.ID).Error; err != nil {
			return err
		}
	}
	if !onPostgres(tx.DB) { // SQLite's search index is a table of its own, and the next task may get the same serial.
		err := tx.Exec("DELETE FROM task_words WHERE rowid = (SELECT serial FROM tasks WHERE id = ?)", t.ID).Error
		if err != nil {
			return err
		}
	}
	return tx.Delete(&taskRow{}, "id = ?", t.ID).Error
}
