package store

import (
	"context"
	"time"
)

// AccessStamp stays the same for as long as nothing in the database changes who may do what.
// Every such change is audited, except that a token is spent or expires.
type AccessStamp struct{ LastChange, LiveTokens int64 }

// AccessStamp returns the present one.
func (s *Store) AccessStamp(ctx context.Context) (stamp AccessStamp, err error) {
	err = s.read(ctx).Raw(`SELECT (SELECT COALESCE(MAX(seq), 0) FROM audit_log WHERE task_id = '') AS last_change,
		(SELECT COUNT(*) FROM tokens WHERE expires_at > ?) AS live_tokens`, time.Now().UnixMilli()).Scan(&stamp).Error
	return stamp, err
}

// LastTaskChange is when any task last changed, in milliseconds.
func (s *Store) LastTaskChange(ctx context.Context) (at int64, err error) {
	err = s.read(ctx).Raw("SELECT COALESCE(MAX(updated_at), 0) FROM tasks").Scan(&at).Error
	return at, err
}
