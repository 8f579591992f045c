package store

import (
	"context"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/task"
)

func refreshTokenLabel(userID int64) string { return fmt.Sprint("refresh token of person ", userID) }

func (s *Store) sealRefreshToken(userID int64, token string) string {
	if token == "" {
		return ""
	}
	return s.box.Seal(refreshTokenLabel(userID), []byte(token))
}

// BeginRenewal returns a person's refresh token, and keeps others from it for a term. It returns task.ErrStale if
// another renewal is under way, or if the token has been replaced since the user was read.
func (s *Store) BeginRenewal(ctx context.Context, user User, term time.Duration) (string, error) {
	token, err := s.box.Open(refreshTokenLabel(user.ID), user.RefreshToken)
	if err != nil {
		return "", err
	}
	return string(token), s.write(ctx, func(tx *transaction) error {
		free := tx.Model(&User{}).
			Where("id = ? AND refresh_token = ? AND renewing_until < ?", user.ID, user.RefreshToken, tx.now.UnixMilli())
		return touched(free.Update("renewing_until", tx.now.Add(term).UnixMilli()), task.ErrStale)
	})
}

// EndRenewal stores the groups and the time of confirmation that user now has, and the token for the next renewal, if
// any. It returns task.ErrStale if the person has signed in again, or has been removed, since BeginRenewal.
func (s *Store) EndRenewal(ctx context.Context, user User, nextToken string) error {
	return s.write(ctx, func(tx *transaction) error {
		var provider OpenID
		if err := s.loadSetting(tx.Clauses(forUpdate), openIDSetting, &provider); err != nil {
			return err
		}
		renewed := tx.Model(&User{}).Where("id = ? AND refresh_token = ?", user.ID, user.RefreshToken).Updates(
			map[string]any{
				"group_names": user.GroupNames, "confirmed_at": user.ConfirmedAt,
				"refresh_token": s.sealRefreshToken(user.ID, nextToken), "renewing_until": 0,
			})
		if err := touched(renewed, task.ErrStale); err != nil {
			return err
		}
		var stored User
		if err := tx.Take(&stored, "id = ?", user.ID).Error; err != nil {
			return err
		}
		return tx.followGroups(provider, &stored)
	})
}
