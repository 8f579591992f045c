package store

import (
	"context"
	"slices"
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

// LastSeqs is LastSeq for each of the tasks.
func (s *Store) LastSeqs(ctx context.Context, taskIDs []string) (map[string]int64, error) {
	last := map[string]int64{}
	for some := range slices.Chunk(taskIDs, maxBatch) {
		var rows []taskRow
		if err := s.read(ctx).Select("id", "last_seq").Find(&rows, "id IN ?", some).Error; err != nil {
			return nil, err
		}
		for _, row := range rows {
			last[row.ID] = row.LastSeq
		}
	}
	return last, nil
}
