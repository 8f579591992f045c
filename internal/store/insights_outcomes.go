package store

import (
	"cmp"
	"database/sql"
	"time"

	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/task"
)

// outcomeRow copies the few fields of a task that insights and the cap on unreviewed work need, so that neither has to
// decode task documents.
type outcomeRow struct {
	Created               int64  `gorm:"column:created_at;primaryKey;autoIncrement:false"`
	TaskID                string `gorm:"primaryKey"`
	RepoKey, Agent, Model string
	// Proposal is "open", "merged" or "closed", or empty if the task has proposed no change.
	Proposal      string
	ReviewSeconds sql.NullInt64
	// IsRevert marks a task that takes merged work back, and Reverted a task whose work was taken back.
	IsRevert, Reverted bool
	task.Spend
	// Admission is the task's state under its repository's cap on unreviewed work.
	Admission task.Admission `gorm:"column:place"`
	// Waits is set for the tasks that WakeWaiting wakes.
	Waits bool
}

func (outcomeRow) TableName() string { return "outcomes" }

func outcomeOf(t task.Task) outcomeRow {
	row := outcomeRow{
		Created:   t.CreatedAt.UnixMilli(),
		TaskID:    t.ID,
		RepoKey:   repoKey(t.Repo),
		Agent:     t.Agent,
		Model:     cmp.Or(t.Usage.Model, t.Model),
		IsRevert:  t.Reverts != "",
		Reverted:  t.RevertedBy != "",
		Spend:     t.Usage.Spend,
		Admission: t.Admission(),
		Waits:     t.WaitsForOthers(),
	}
	if !t.Proposed() {
		return row
	}
	reviewed := t.ReviewedAt
	row.Proposal = "open"
	if t.Phase.Over() {
		// Merging or closing the pull request also counts as reviewing it.
		row.Proposal = string(t.Phase)
		reviewed = cmp.Or(reviewed, t.PhaseSince)
	}
	if !t.ReadyAt.IsZero() && !reviewed.Before(t.ReadyAt) {
		row.ReviewSeconds = sql.NullInt64{Int64: int64(reviewed.Sub(t.ReadyAt) / time.Second), Valid: true}
	}
	return row
}

// hasOutcome reports whether a task is delegated work. Any other would only dilute the figures.
func hasOutcome(t task.Task) bool { return !t.TestsSetup() && !t.InEval() }

// track updates the outcomes and escalations tables after a task has changed, and records any change of phase. For a
// new task, before is the zero task.
func (tx *transaction) track(before, after task.Task) error {
	if before.Phase != after.Phase {
		tx.moves = append(tx.moves, phaseChange{before.Phase, after})
	}
	if !hasOutcome(after) {
		return nil
	}
	was := outcomeOf(before)
	row := outcomeOf(after)
	if row != was {
		if err := tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&row).Error; err != nil {
			return err
		}
	}
	if after.Escalation != nil && before.Escalation == nil {
		err := tx.Exec("INSERT INTO escalations (created_at, task_id, kind) VALUES (?, ?, ?)", row.Created, row.TaskID,
			after.Escalation.Kind).Error
		if err != nil {
			return err
		}
	}
	if was.Admission != "" && row.Admission == "" {
		return tx.wakeOldestWaiting(row.RepoKey)
	}
	return nil
}
