package store

import (
	"context"
	"maps"
	"slices"

	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/task"
)

// IssueRef identifies an issue or a pull request.
type IssueRef struct {
	Repo   string `json:"repo"`
	Number int    `json:"number"`
	// GitHubID, if set, is the repository that the name stood for when the issue was read.
	GitHubID int64 `json:"-"`
}

// Outcome is what one event, comment or review on GitHub causes. It may be nothing.
type Outcome struct {
	Start *task.Task
	// Facts are by task ID.
	Facts map[string]task.Fact
	// Files are the attachments of the new task, or of the message in Facts.
	Files           []attachment.File
	Acknowledgement *Acknowledgement
}

// Acknowledgement is a reaction or reply that is yet to be posted on GitHub. Its JSON tags are a storage format.
type Acknowledgement struct {
	// Comment is the ID of the comment to react to. OnDiff means that it is a review comment.
	Comment int64 `json:"comment,omitempty"`
	OnDiff  bool  `json:"on_diff,omitempty"`
	// Reply says why nothing was done, or what the agent goes without.
	Reply string `json:"reply,omitempty"`
}

type triggerRow struct {
	RepoKey         string           `gorm:"primaryKey"`
	Number          int              `gorm:"primaryKey;autoIncrement:false"`
	TriggerKey      string           `gorm:"primaryKey"`
	Acknowledgement *Acknowledgement `gorm:"column:receipt;serializer:json"`
}

func (triggerRow) TableName() string { return "triggers" }

// HandledTriggers returns the keys of the triggers that were handled on an issue. Each maps to the acknowledgement
// that is yet to be posted, or to nil.
func (s *Store) HandledTriggers(ctx context.Context, issue IssueRef) (map[string]*Acknowledgement, error) {
	var rows []triggerRow
	err := s.read(ctx).Find(&rows, "repo_key = ? AND number = ?", repoKey(issue.Repo), issue.Number).Error
	handled := make(map[string]*Acknowledgement, len(rows))
	for _, row := range rows {
		handled[row.TriggerKey] = row.Acknowledgement
	}
	return handled, err
}

// HandleTrigger stores a trigger's key and its whole outcome in one transaction. It returns ErrDuplicate for a key that
// was handled before, ErrRenamed if the repository was renamed meanwhile, and otherwise fails as CreateTask and Apply
// do.
func (s *Store) HandleTrigger(ctx context.Context, issue IssueRef, key string, outcome Outcome) error {
	return s.write(ctx, func(tx *transaction) error {
		if issue.GitHubID != 0 {
			if err := tx.requireIdentity(issue.Repo, issue.GitHubID); err != nil {
				return err
			}
		}
		row := &triggerRow{
			RepoKey:         repoKey(issue.Repo),
			Number:          issue.Number,
			TriggerKey:      key,
			Acknowledgement: outcome.Acknowledgement,
		}
		if err := touched(tx.Clauses(clause.OnConflict{DoNothing: true}).Create(row), ErrDuplicate); err != nil {
			return err
		}
		if outcome.Start != nil {
			if _, err := tx.createTask(*outcome.Start); err != nil {
				return err
			}
			if err := tx.attach(outcome.Start.ID, outcome.Files); err != nil {
				return err
			}
		}
		// Lock the tasks in sorted order, so that two writers cannot deadlock.
		for _, id := range slices.Sorted(maps.Keys(outcome.Facts)) {
			if _, err := tx.apply(id, outcome.Facts[id]); err != nil {
				return err
			}
			if err := tx.attach(id, outcome.Files); err != nil {
				return err
			}
		}
		return nil
	})
}

// ClearAcknowledgement records that a trigger's acknowledgement has been posted, or given up.
func (s *Store) ClearAcknowledgement(ctx context.Context, issue IssueRef, key string) error {
	return s.write(ctx, func(tx *transaction) error {
		return tx.Exec("UPDATE triggers SET receipt = NULL WHERE repo_key = ? AND number = ? AND trigger_key = ?",
			repoKey(issue.Repo), issue.Number, key).Error
	})
}
