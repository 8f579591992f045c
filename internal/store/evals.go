package store

import (
	"context"
	"errors"
	"fmt"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/eval"
	"github.com/handoff/handoff/internal/task"
)

// EvalJob collects the results of an eval's tasks, and starts the next ones.
const EvalJob JobKind = "eval"

// maxListedEvals bounds the runs that EvalRuns reads.
const maxListedEvals = 50

type evalCaseRow struct {
	RepoKey   string    `gorm:"primaryKey"`
	CommitSHA string    `gorm:"primaryKey"`
	Document  eval.Case `gorm:"serializer:json"`
}

func (evalCaseRow) TableName() string { return "eval_cases" }

type evalRunRow struct {
	ID       string
	RepoKey  string
	Created  int64    `gorm:"column:created_at"`
	Document eval.Run `gorm:"serializer:json"`
}

func (evalRunRow) TableName() string { return "eval_runs" }

func (row evalRunRow) run() eval.Run {
	row.Document.Repo = row.RepoKey
	return row.Document
}

// EvalCases returns the changes of a repository that were tried as cases, by commit.
func (s *Store) EvalCases(ctx context.Context, repo string) (map[string]eval.Case, error) {
	var rows []evalCaseRow
	err := s.read(ctx).Find(&rows, "repo_key = ?", repoKey(repo)).Error
	cases := make(map[string]eval.Case, len(rows))
	for _, row := range rows {
		cases[row.CommitSHA] = row.Document
	}
	return cases, err
}

// ChangeEvalCase edits a case under a lock. A case that is not stored yet has only its commit.
func (s *Store) ChangeEvalCase(ctx context.Context, repo, commit string, edit func(*eval.Case) error) error {
	return s.write(ctx, func(tx *transaction) error {
		row := evalCaseRow{RepoKey: repoKey(repo), CommitSHA: commit, Document: eval.Case{Commit: commit}}
		if err := tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&row).Error; err != nil {
			return err
		}
		if err := tx.Clauses(forUpdate).Take(&row).Error; err != nil {
			return err
		}
		before := row.Document
		if err := edit(&row.Document); err != nil {
			return err
		}
		if before.Prompt != "" && (before.Prompt != row.Document.Prompt || before.Dropped != row.Document.Dropped) {
			tx.audit("eval.case_changed", Scope(repo), task.Short(commit))
		}
		return tx.Save(&row).Error
	})
}

// CreateEvalRun stores a run, and schedules its job.
func (s *Store) CreateEvalRun(ctx context.Context, run eval.Run) error {
	return s.write(ctx, func(tx *transaction) error {
		run.CreatedAt = tx.now
		if err := tx.Create(&evalRunRow{run.ID, repoKey(run.Repo), tx.now.UnixMilli(), run}).Error; err != nil {
			return err
		}
		tx.audit("eval.created", Scope(run.Repo), run.ID)
		return tx.advanceEval(run.ID)
	})
}

func (tx *transaction) advanceEval(id string) error {
	return tx.scheduleBy(Job{Kind: EvalJob, Subject: id}, tx.now)
}

// EvalRun returns a run, with what its running attempts have come to so far.
func (s *Store) EvalRun(ctx context.Context, id string) (eval.Run, error) {
	var row evalRunRow
	if err := takeByID(s.read(ctx), &row, id); err != nil {
		return eval.Run{}, fmt.Errorf("the eval %.60q was %w", id, err)
	}
	run := row.run()
	return run, recordAttempts(s.read(ctx), &run)
}

func recordAttempts(db *gorm.DB, run *eval.Run) error {
	for i := range run.Attempts {
		attempt := &run.Attempts[i]
		if !attempt.IsRunning() {
			continue
		}
		switch t, err := loadTask(db, attempt.TaskID); {
		case errors.Is(err, ErrNotFound):
			attempt.Result = task.TrialVoid
			attempt.Reason = "Its task was deleted."
		case err != nil:
			return err
		default:
			attempt.Record(t)
		}
	}
	return nil
}

// EvalRuns returns a repository's newest runs, the newest first.
func (s *Store) EvalRuns(ctx context.Context, repo string) ([]eval.Run, error) {
	var rows []evalRunRow
	err := s.read(ctx).Order("created_at DESC, id").Limit(maxListedEvals).
		Find(&rows, "repo_key = ?", repoKey(repo)).Error
	runs := make([]eval.Run, len(rows))
	for i, row := range rows {
		runs[i] = row.run()
	}
	return runs, err
}

// ChangeEvalRun edits a run under a lock, and creates the tasks that the edit returns in the same transaction. A crash
// therefore neither loses a task nor starts it twice. A run that is stopped has its tasks stopped.
func (s *Store) ChangeEvalRun(
	ctx context.Context, id string, edit func(*eval.Run) ([]task.Task, error),
) (run eval.Run, _ error) {
	err := s.write(ctx, func(tx *transaction) error {
		var row evalRunRow
		if err := takeByID(tx.Clauses(forUpdate), &row, id); err != nil {
			return err
		}
		run = row.run()
		if err := recordAttempts(tx.DB, &run); err != nil {
			return err
		}
		drafts, err := edit(&run)
		if err != nil {
			return err
		}
		for _, draft := range drafts {
			if _, err := tx.createTask(draft); err != nil {
				return err
			}
		}
		if run.State != row.Document.State {
			if err := tx.enterEvalState(&run); err != nil {
				return err
			}
		}
		row.Document = run
		return tx.Save(&row).Error
	})
	return run, err
}

func (tx *transaction) enterEvalState(run *eval.Run) error {
	switch run.State {
	case eval.Running:
		tx.audit("eval.started", Scope(run.Repo), run.ID+", with a budget of "+run.Budget.String())
		return tx.advanceEval(run.ID)
	case eval.Stopped:
		tx.audit("eval.stopped", Scope(run.Repo), run.ID)
		for _, id := range run.OpenTasks() {
			_, err := tx.apply(id, task.StopRequested{By: tx.actor.Name})
			if err != nil && !errors.Is(err, task.ErrStale) && !errors.Is(err, ErrNotFound) {
				return err
			}
		}
		return recordAttempts(tx.DB, run)
	}
	return nil
}
