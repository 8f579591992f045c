package store

import (
	"context"
	"fmt"

	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/task"
)

type githubTokenRow struct {
	UserID int64 `gorm:"primaryKey;autoIncrement:false"`
	Sealed string
}

func (githubTokenRow) TableName() string { return "github_tokens" }

// githubTokenLabel ties an encrypted token to its owner, so that it cannot be decrypted if copied to another row.
func githubTokenLabel(userID int64) string { return fmt.Sprint("GitHub token of person ", userID) }

// SaveGitHubToken stores a person's token, encrypted. It replaces any earlier token.
func (s *Store) SaveGitHubToken(ctx context.Context, userID int64, token any) error {
	sealed, err := s.seal(githubTokenLabel(userID), token)
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *transaction) error {
		return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&githubTokenRow{userID, sealed}).Error
	})
}

// GitHubToken decodes a person's token, and returns a version for DropGitHubToken. It returns ErrNotFound if the person
// has no token.
func (s *Store) GitHubToken(ctx context.Context, userID int64, token any) (version string, err error) {
	var row githubTokenRow
	if err := found(s.read(ctx).Take(&row, "user_id = ?", userID).Error); err != nil {
		return "", err
	}
	return row.Sealed, s.unseal(githubTokenLabel(userID), row.Sealed, token)
}

// ReplaceGitHubToken stores a token in place of the given version, and returns the new version. It returns
// task.ErrStale if that version is no longer stored.
func (s *Store) ReplaceGitHubToken(ctx context.Context, userID int64, version string, token any) (string, error) {
	sealed, err := s.seal(githubTokenLabel(userID), token)
	if err != nil {
		return "", err
	}
	return sealed, s.write(ctx, func(tx *transaction) error {
		row := tx.Model(&githubTokenRow{}).Where("user_id = ? AND sealed = ?", userID, version)
		return touched(row.Update("sealed", sealed), task.ErrStale)
	})
}

// DropGitHubToken deletes a person's token, unless it was replaced after the given version was read.
func (s *Store) DropGitHubToken(ctx context.Context, userID int64, version string) error {
	return s.write(ctx, func(tx *transaction) error {
		return tx.Delete(&githubTokenRow{}, "user_id = ? AND sealed = ?", userID, version).Error
	})
}
