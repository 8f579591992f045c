package store

import (
	"context"
	"errors"
	"time"
)

// A backup does not know what was revoked after it was taken. So a restore holds every token, and every person whose
// rights are stored here and not on GitHub, until an admin confirms them. A held person has no token that works.

// ErrHeld refuses a token or a person that a restore has brought back.
var ErrHeld = errors.New("this access is on hold, because Handoff was restored from a backup. " +
	"The built-in admin can confirm it under Settings → People")

// ErrNothingHeld refuses a second confirmation, which could not change what the first did with the tokens.
var ErrNothingHeld = errors.New("nothing is on hold")

// holdAccess spares the built-in admin, who is the first person, so that a new link still signs them in.
func (tx *transaction) holdAccess() error {
	if err := tx.Exec("UPDATE tokens SET is_held = TRUE").Error; err != nil {
		return err
	}
	return tx.Exec(`UPDATE users SET is_held = TRUE WHERE id > (SELECT MIN(id) FROM users)
		AND (github_id = 0 OR is_admin OR id IN (SELECT user_id FROM grants))`).Error
}

// IsAccessHeld reports whether a restore has left anything for an admin to confirm.
func (s *Store) IsAccessHeld(ctx context.Context) (held bool, err error) {
	const query = `SELECT EXISTS (SELECT 1 FROM users WHERE is_held)
		OR EXISTS (SELECT 1 FROM tokens WHERE is_held AND expires_at > ?)`
	err = s.read(ctx).Raw(query, time.Now().UnixMilli()).Scan(&held).Error
	return held, err
}

// ConfirmAccess ends the hold on people. The held sessions, links and API tokens either work again or are deleted.
func (s *Store) ConfirmAccess(ctx context.Context, keepTokens bool) error {
	statement := "DELETE FROM tokens WHERE is_held"
	detail := "without the backup's sign-ins, links and tokens"
	if keepTokens {
		statement = "UPDATE tokens SET is_held = FALSE WHERE is_held"
		detail = "with the backup's sign-ins, links and tokens"
	}
	return s.write(ctx, func(tx *transaction) error {
		tokens := tx.Exec(statement)
		if tokens.Error != nil {
			return tokens.Error
		}
		people := tx.Exec("UPDATE users SET is_held = FALSE WHERE is_held")
		if people.Error != nil {
			return people.Error
		}
		if tokens.RowsAffected+people.RowsAffected == 0 {
			return ErrNothingHeld
		}
		tx.audit("backup.access_confirmed", Instance, detail)
		return nil
	})
}
