package store

import (
	"context"
	"encoding/json"
	"time"

	"gorm.io/gorm/clause"
)

// baseResultsRow is what a repository's checks said of one base commit. It is a cache that tasks share.
type baseResultsRow struct {
	RepoKey string `gorm:"primaryKey"`
	// Inputs is a hash of everything that the results depend on.
	Inputs    string `gorm:"primaryKey"`
	ExpiresAt int64
	Document  string
}

func (baseResultsRow) TableName() string { return "base_results" }

// BaseResults returns what SaveBaseResults stored for the same inputs, or nil if there is nothing or it has expired.
func (s *Store) BaseResults(ctx context.Context, repo, inputs string) (json.RawMessage, error) {
	var row baseResultsRow
	err := s.read(ctx).
		Where("repo_key = ? AND inputs = ? AND expires_at > ?", repoKey(repo), inputs, time.Now().UnixMilli()).
		Limit(1).Find(&row).Error
	if err != nil || row.Document == "" {
		return nil, err
	}
	return json.RawMessage(row.Document), nil
}

// SaveBaseResults keeps the results of a repository's checks on a base commit for the length of lifetime.
func (s *Store) SaveBaseResults(
	ctx context.Context, repo, inputs string, results json.RawMessage, lifetime time.Duration,
) error {
	return s.write(ctx, func(tx *transaction) error {
		row := baseResultsRow{
			RepoKey:   repoKey(repo),
			Inputs:    inputs,
			ExpiresAt: tx.now.Add(lifetime).UnixMilli(),
			Document:  string(results),
		}
		return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&row).Error
	})
}
