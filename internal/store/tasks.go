package store

import (
	"context"
	"errors"
	"fmt"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/task"
)

// taskRow stores a task as a JSON document. The other columns repeat parts of it for filtering and sorting.
type taskRow struct {
	ID          string
	RepoKey     string
	Phase       task.Phase
	State       string
	CreatorID   int64
	TriggerKey  *string
	Issue       int
	PullRequest int
	ReportIssue int
	HeadRef     string
	HeadSHA     string
	Agent       string
	Lane        task.Lane
	SortKey     int64 `gorm:"column:place"`
	Owners      string
	WordParts   string    `gorm:"<-:create"`
	LastSeq     int64     `gorm:"<-:create"`
	Created     int64     `gorm:"column:created_at"`
	Updated     int64     `gorm:"column:updated_at"`
	Document    task.Task `gorm:"serializer:json"`
}

func (taskRow) TableName() string { return "tasks" }

func rowOf(t task.Task) *taskRow {
	row := &taskRow{
		ID:          t.ID,
		RepoKey:     repoKey(t.Repo),
		Phase:       t.Phase,
		State:       t.State(),
		CreatorID:   t.Requester.CreatorID(),
		Issue:       t.Issue.Number,
		PullRequest: t.PullRequest.Number,
		ReportIssue: t.ReportIssue().Number,
		HeadRef:     t.HeadRef,
		HeadSHA:     t.HeadSHA,
		Agent:       t.Agent,
		Lane:        t.Lane(),
		SortKey:     t.SortKey(),
		Owners:      ownersOf(t),
		Created:     t.CreatedAt.UnixMilli(),
		Updated:     t.UpdatedAt.UnixMilli(),
		Document:    t,
	}
	if t.Trigger != "" {
		row.TriggerKey = &t.Trigger
	}
	return row
}

// CreateTask stores a new task with its first jobs. It returns ErrDuplicate if the ID or the trigger was seen before,
// or if another task is still working on the same issue or adopted branch.
func (s *Store) CreateTask(
	ctx context.Context, draft task.Task, files ...attachment.File,
) (created task.Task, err error) {
	err = s.write(ctx, func(tx *transaction) error {
		created, err = tx.createTask(draft)
		if err != nil {
			return err
		}
		return tx.attach(created.ID, files)
	})
	return created, err
}

func (tx *transaction) createTask(draft task.Task) (task.Task, error) {
	return tx.createTaskBy(task.Submitted{}, draft)
}

// createTaskBy stores a new task, whose lifecycle starts with the given fact.
func (tx *transaction) createTaskBy(first task.Fact, draft task.Task) (task.Task, error) {
	created, effects, err := draft.Apply(first, tx.now)
	if err != nil {
		return created, err
	}
	if draft.Issue.Exists() || draft.Adopted() {
		if err := tx.refuseDuplicate(draft); err != nil {
			return created, err
		}
	}
	row := rowOf(created)
	row.WordParts = wordPartsOf(created)
	if err := touched(tx.Clauses(clause.OnConflict{DoNothing: true}).Create(row), ErrDuplicate); err != nil {
		return created, err
	}
	if err := tx.noteFacets(task.Task{}, created); err != nil {
		return created, err
	}
	tx.topics = append(tx.topics, live.Queue)
	start := event.New(event.SessionStart{SessionID: draft.ID, Version: event.Version, Producer: "handoff"})
	if _, err := tx.appendEvents(draft.ID, []event.Event{start}); err != nil {
		return created, err
	}
	if err := tx.track(task.Task{}, created); err != nil {
		return created, err
	}
	if err := tx.auditFact(created, first); err != nil {
		return created, err
	}
	return created, tx.recordEffects(created, effects)
}

// refuseDuplicate returns ErrDuplicate if another task is working on the draft's issue or adopted branch.
func (tx *transaction) refuseDuplicate(draft task.Task) error {
	if err := tx.lockRepositoryOf(draft); err != nil {
		return err
	}
	var running int64
	filter := TaskFilter{
		Repo:   draft.Repo,
		Issue:  draft.Issue.Number,
		Phases: append([]task.Phase{task.WaitingForUser}, task.RunningPhases...),
	}
	if draft.Adopted() {
		filter.HeadRef = draft.HeadRef
	}
	if err := filter.on(tx.DB).Count(&running).Error; err != nil || running == 0 {
		return err
	}
	return ErrDuplicate
}

// Task returns one task.
func (s *Store) Task(ctx context.Context, id string) (task.Task, error) {
	return loadTask(s.read(ctx), id)
}

// OpenTasks returns every task of a repository that is neither merged nor closed, the newest first.
func (s *Store) OpenTasks(ctx context.Context, repo string) ([]task.Task, error) {
	return documents(s.read(ctx).Order("created_at DESC").
		Where("repo_key = ? AND phase NOT IN ?", repoKey(repo), []task.Phase{task.Merged, task.Closed}))
}

func loadTask(db *gorm.DB, id string) (task.Task, error) {
	var row taskRow
	err := takeByID(db.Select("document"), &row, id)
	if errors.Is(err, ErrNotFound) {
		err = fmt.Errorf("the task %.60q was %w", id, err)
	}
	return row.Document, err
}

// Apply applies a fact that does not come from the task's worker, such as a person's request. The files are those
// of the fact's message.
func (s *Store) Apply(
	ctx context.Context, id string, fact task.Fact, files ...attachment.File,
) (next task.Task, err error) {
	err = s.write(ctx, func(tx *transaction) error {
		next, err = tx.apply(id, fact)
		if err != nil {
			return err
		}
		return tx.attach(id, files)
	})
	return next, err
}

// lockTask loads a task and locks its row. To avoid deadlocks, call it before locking any job's row.
func (tx *transaction) lockTask(id string) (task.Task, error) {
	return loadTask(tx.Clauses(forUpdate), id)
}

func (tx *transaction) apply(id string, fact task.Fact) (task.Task, error) {
	current, err := tx.lockTask(id)
	if err != nil {
		return current, err
	}
	return tx.move(current, fact)
}

// move applies a fact to a locked task, and stores the next state together with its effects and derived rows.
func (tx *transaction) move(current task.Task, fact task.Fact) (task.Task, error) {
	next, effects, err := current.Apply(fact, tx.now)
	if err != nil {
		return current, err
	}
	if err := tx.Select("*").Omit("id").Updates(rowOf(next)).Error; err != nil {
		return current, fmt.Errorf("saving task %s: %w", next.ID, err)
	}
	if next.Title != current.Title {
		if err := indexText(tx.DB, next.ID, next); err != nil {
			return current, err
		}
	}
	if err := tx.markReverted(current, next); err != nil {
		return current, err
	}
	if err := tx.noteFacets(current, next); err != nil {
		return current, err
	}
	if err := tx.updateOpenFiles(current, next); err != nil {
		return current, err
	}
	tx.topics = append(tx.topics, next.ID, live.Queue)
	if err := tx.track(current, next); err != nil {
		return current, err
	}
	if err := tx.auditFact(next, fact); err != nil {
		return current, err
	}
	if err := tx.activateProposals(current, next); err != nil {
		return current, err
	}
	if err := tx.notify(current, next); err != nil {
		return current, err
	}
	if next.Phase != current.Phase {
		moved := event.New(event.PhaseChanged{Phase: string(next.Phase), Reason: next.Reason})
		if _, err := tx.appendEvents(next.ID, []event.Event{moved}); err != nil {
			return current, err
		}
	}
	if err := tx.recordEffects(next, effects); err != nil {
		return current, err
	}
	return next, tx.publishWaitingThreads(current, next)
}
