package store

import (
	"context"
	"crypto/rand"
	"math"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

const (
	// apiTokenPrefix lets people and secret scanners tell what a token is.
	apiTokenPrefix = "handoff_"
	// useResolution is how often a token's last use is stored, so that a busy client does not cause a write per call.
	useResolution = time.Minute
)

// APIToken describes a personal token. The token itself is not kept.
type APIToken struct {
	ID, Name string
	// UsedAt is zero if it was never used.
	IssuedAt, UsedAt time.Time
}

// IssueAPIToken returns a new token, which lasts until it is revoked.
func (s *Store) IssueAPIToken(ctx context.Context, userID int64, name string) (string, error) {
	token := apiTokenPrefix + rand.Text()
	return token, s.write(ctx, func(tx *transaction) error {
		tx.audit("token.created", Instance, name)
		return tx.Create(&tokenRow{
			Hash:      hashOf(token),
			Kind:      personalToken,
			UserID:    userID,
			ExpiresAt: math.MaxInt64,
			Name:      name,
			IssuedAt:  tx.now.UnixMilli(),
		}).Error
	})
}

// UseAPIToken returns the token's owner, and records the time of use. It returns ErrNotFound for an unknown or revoked
// token.
func (s *Store) UseAPIToken(ctx context.Context, token string) (User, error) {
	var row tokenRow
	if err := s.read(ctx).Take(&row, "hash = ? AND kind = ?", hashOf(token), personalToken).Error; err != nil {
		return User{}, found(err)
	}
	if time.Since(time.UnixMilli(row.UsedAt)) > useResolution {
		note := func(tx *transaction) error { return tx.Model(&row).Update("used_at", tx.now.UnixMilli()).Error }
		if err := s.write(ctx, note); err != nil {
			return User{}, err
		}
	}
	return s.User(ctx, row.UserID)
}

// APITokens returns a person's tokens, oldest first.
func (s *Store) APITokens(ctx context.Context, userID int64) ([]APIToken, error) {
	rows, err := gorm.G[tokenRow](s.reader).Where("user_id = ? AND kind = ?", userID, personalToken).
		Order("issued_at, hash").
		Find(ctx)
	tokens := make([]APIToken, len(rows))
	for i, row := range rows {
		tokens[i] = APIToken{ID: row.Hash, Name: row.Name, IssuedAt: time.UnixMilli(row.IssuedAt)}
		if row.UsedAt != 0 {
			tokens[i].UsedAt = time.UnixMilli(row.UsedAt)
		}
	}
	return tokens, err
}

// RevokeAPIToken deletes one of a person's tokens. It returns ErrNotFound for another person's token.
func (s *Store) RevokeAPIToken(ctx context.Context, userID int64, id string) error {
	if !storable(id) {
		return ErrNotFound
	}
	return s.write(ctx, func(tx *transaction) error {
		var revoked tokenRow
		deleted := tx.Clauses(clause.Returning{}).
			Delete(&revoked, "hash = ? AND user_id = ? AND kind = ?", id, userID, personalToken)
		tx.audit("token.revoked", Instance, revoked.Name)
		return touched(deleted, ErrNotFound)
	})
}
