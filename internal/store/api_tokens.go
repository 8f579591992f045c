package store

import (
	"context"
	"crypto/rand"
	"math"
	"time"

	"gorm.io/gorm/clause"
)

const (
	// apiTokenPrefix lets people and secret scanners tell what a token is.
	apiTokenPrefix = "handoff_"
	// useResolution is how often a token's last use is stored, so that a busy client does not cause a write per call.
	useResolution = time.Minute

	neverExpires = math.MaxInt64
)

// APIToken describes a personal token. The token itself is not kept.
type APIToken struct {
	ID, Name string
	// UsedAt is zero if it was never used, and ExpiresAt if it never expires.
	IssuedAt, UsedAt, ExpiresAt time.Time
}

func (row tokenRow) describe() APIToken {
	token := APIToken{ID: row.Hash, Name: row.Name, IssuedAt: time.UnixMilli(row.IssuedAt)}
	if row.UsedAt != 0 {
		token.UsedAt = time.UnixMilli(row.UsedAt)
	}
	if row.ExpiresAt != neverExpires {
		token.ExpiresAt = time.UnixMilli(row.ExpiresAt)
	}
	return token
}

// IssueAPIToken returns a new token and its description. With a zero expiry, the token lasts until it is revoked.
func (s *Store) IssueAPIToken(
	ctx context.Context, userID int64, name string, expires time.Time,
) (string, APIToken, error) {
	token := apiTokenPrefix + rand.Text()
	row := tokenRow{Hash: hashOf(token), Kind: personalToken, UserID: userID, ExpiresAt: neverExpires, Name: name}
	if !expires.IsZero() {
		row.ExpiresAt = expires.UnixMilli()
	}
	err := s.write(ctx, func(tx *transaction) error {
		tx.audit("token.created", Instance, name)
		row.IssuedAt = tx.now.UnixMilli()
		return tx.Create(&row).Error
	})
	return token, row.describe(), err
}

// UseAPIToken returns the token's owner and its expiry, and records the time of use. Its errors are TokenUser's.
func (s *Store) UseAPIToken(ctx context.Context, token string) (_ User, expires time.Time, _ error) {
	user, row, err := s.lookUpToken(ctx, personalToken, token)
	if err != nil {
		return User{}, expires, err
	}
	if time.Since(time.UnixMilli(row.UsedAt)) > useResolution {
		note := func(tx *transaction) error { return tx.Model(&row).Update("used_at", tx.now.UnixMilli()).Error }
		if err := s.write(ctx, note); err != nil {
			return User{}, expires, err
		}
	}
	return user, row.describe().ExpiresAt, nil
}

// APITokens returns a person's tokens that have not expired, oldest first.
func (s *Store) APITokens(ctx context.Context, userID int64) ([]APIToken, error) {
	var rows []tokenRow
	err := s.liveTokens(ctx, personalToken).Order("issued_at, hash").Find(&rows, "user_id = ?", userID).Error
	tokens := make([]APIToken, len(rows))
	for i, row := range rows {
		tokens[i] = row.describe()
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
