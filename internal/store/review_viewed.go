package store

import "context"

// ViewedVersion is a version of a task's files that a reviewer viewed: their tree, and the base commit of the diff.
type ViewedVersion struct{ Tree, Base string }

type viewedRow struct{ Tree, Base, EarlierTree, EarlierBase string }

// EarlierViewedVersion returns the last version other than now that a person viewed, or the zero ViewedVersion.
func (s *Store) EarlierViewedVersion(
	ctx context.Context, taskID string, userID int64, now ViewedVersion,
) (ViewedVersion, error) {
	var row viewedRow
	err := s.read(ctx).Table("sights").Where("task_id = ? AND user_id = ?", taskID, userID).Limit(1).Find(&row).Error
	if row.Tree == now.Tree {
		return ViewedVersion{row.EarlierTree, row.EarlierBase}, err
	}
	return ViewedVersion{row.Tree, row.Base}, err
}

// SaveViewedVersion records the version that a person is viewing. Viewing the same version again changes nothing.
func (s *Store) SaveViewedVersion(ctx context.Context, taskID string, userID int64, now ViewedVersion) error {
	return s.write(ctx, func(tx *transaction) error {
		return tx.Exec(
			`INSERT INTO sights (task_id, user_id, tree, base, earlier_tree, earlier_base) VALUES (?, ?, ?, ?, '', '')
			ON CONFLICT (task_id, user_id) DO UPDATE
			SET earlier_tree = sights.tree, earlier_base = sights.base, tree = excluded.tree, base = excluded.base
			WHERE sights.tree <> excluded.tree`,
			taskID, userID, now.Tree, now.Base,
		).Error
	})
}
