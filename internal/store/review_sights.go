package store

import "context"

// Sight is a state of a task's files: their tree, and the commit that their changes are measured from.
type Sight struct{ Tree, Base string }

type sightRow struct{ Tree, Base, EarlierTree, EarlierBase string }

// EarlierSight returns the last state other than now that a person saw of a task, or a zero one.
func (s *Store) EarlierSight(ctx context.Context, taskID string, userID int64, now Sight) (Sight, error) {
	var row sightRow
	err := s.read(ctx).Table("sights").Where("task_id = ? AND user_id = ?", taskID, userID).Limit(1).Find(&row).Error
	if row.Tree == now.Tree {
		return Sight{row.EarlierTree, row.EarlierBase}, err
	}
	return Sight{row.Tree, row.Base}, err
}

// SaveSight records what a person sees of a task. Seeing the same again changes nothing.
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
