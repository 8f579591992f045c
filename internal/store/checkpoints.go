package store

import (
	"context"
	"errors"
	"iter"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/task"
)

// RestoredTurn is the Turn of a checkpoint that a rewind, a revert or an undo made.
const RestoredTurn = -1

// Checkpoint is the state of a task's files after a turn, or a commit of those files.
type Checkpoint struct {
	ID     int64
	TaskID string
	// Turn is 0 for a commit, and for a merge of commits that a person pushed.
	Turn      int
	Tree      string
	CommitSHA string
	// Pack holds the git objects that the task's base and earlier checkpoints lack.
	Pack []byte
}

// Diff is the patch from a task's base to its newest checkpoint. It is stored so that showing it
// needs no clone.
type Diff struct {
	TaskID string `gorm:"primaryKey"`
	// Truncated means that the patch was too large, and lacks its last files.
	Truncated bool
	Patch     []byte
	// Size is set when storing a diff whose patch lacks some of its lines.
	Size *task.Size `gorm:"-"`
}

// LastCheckpoint returns a task's newest checkpoint without its pack, or a zero one if it has none.
func (s *Store) LastCheckpoint(ctx context.Context, taskID string) (last Checkpoint, err error) {
	err = s.read(ctx).Omit("pack").Where("task_id = ?", taskID).Order("id DESC").Limit(1).Find(&last).Error
	return last, err
}

// Packs yields the packs of a task's checkpoints, oldest first, holding one in memory at a time.
func (s *Store) Packs(ctx context.Context, taskID string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for after := int64(0); ; {
			var next Checkpoint
			err := s.read(ctx).Where("task_id = ? AND id > ?", taskID, after).First(&next).Error
			if errors.Is(err, gorm.ErrRecordNotFound) || !yield(next.Pack, err) || err != nil {
				return
			}
			after = next.ID
		}
	}
}

// Diff returns a task's patch, which is empty until the agent changes something.
func (s *Store) Diff(ctx context.Context, taskID string) (diff Diff, err error) {
	err = s.read(ctx).Where("task_id = ?", taskID).Limit(1).Find(&diff).Error
	return diff, err
}
