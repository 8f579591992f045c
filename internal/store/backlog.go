package store

import (
	"context"
	"time"

	"github.com/handoff/handoff/internal/task"
)

// Backlog describes the jobs of one kind that are due, and that no worker has claimed yet.
type Backlog struct {
	Kind JobKind
	Jobs int
	// Since is when the oldest of them fell due, in Unix milliseconds.
	Since int64
}

// OldestWait is how long the oldest job has waited, or zero if there is no job.
func (b Backlog) OldestWait() time.Duration {
	if b.Jobs == 0 {
		return 0
	}
	return max(time.Since(time.UnixMilli(b.Since)), 0)
}

// Backlogs returns a backlog for each kind of job, starting with sessions.
func (s *Store) Backlogs(ctx context.Context) ([]Backlog, error) {
	var found []Backlog
	err := s.read(ctx).Table("jobs").Select("kind, COUNT(*) AS jobs, MIN(run_at) AS since").
		Where("run_at <= ? AND lease_until IS NULL", time.Now().UnixMilli()).Group("kind").Scan(&found).Error
	var all []Backlog
	kinds := []JobKind{
		SessionJob, SyncJob, OutageJob, InstallationJob, IssueSyncJob, PollJob, AutomationJob, NoticeJob, EvalJob,
	}
	for _, kind := range kinds {
		backlog := Backlog{Kind: kind}
		for _, f := range found {
			if f.Kind == kind {
				backlog = f
			}
		}
		all = append(all, backlog)
	}
	return all, err
}

// TasksByPhase counts all tasks. Every phase is a key.
func (s *Store) TasksByPhase(ctx context.Context) (map[task.Phase]int, error) {
	var rows []struct {
		Phase task.Phase
		Tasks int
	}
	err := s.read(ctx).Raw("SELECT phase, COUNT(*) AS tasks FROM tasks GROUP BY phase").Scan(&rows).Error
	counts := map[task.Phase]int{}
	for _, phase := range task.Phases {
		counts[phase] = 0
	}
	for _, row := range rows {
		counts[row.Phase] = row.Tasks
	}
	return counts, err
}
