package store

import "context"

// Sight is a version of a task's files that a reviewer viewed: their tree, and the base commit of the diff.
type Sight struct{ Tree, Base string }

type viewedRow struct{ Tree, Base, EarlierTree, EarlierBase string }

// EarlierSight returns the last version other than now that a person viewed, or the zero Sight.
func (s *Store) EarlierSight(ctx context.Context, taskID string, userID int64, now Sight) (Sight, error) {
	var row viewedRow
	err := s.read(ctx).Table("sights").Where("task_id = ? AND user_id = ?", taskID, userID).Limit(1).Find(&row).Error
	if row.Tree == now.Tree {
		return Sight{row.EarlierTree, row.EarlierBase}, err
	}
	return Sight{row.Tree, row.Base}, err
}

// SaveSight records the version that a person is viewing. Viewing the same version again changes nothing.
func (s *Store) SaveSight(ctx context.Context, taskID string, userID int64, now Sight) error {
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
