package store

import "gorm.io/gorm"

const (
	// isInbound selects the waiting jobs that events on GitHub cause. There can be any number of them.
	isInbound = "kind IN ('look', 'webhook') AND " + isPending
	// inboundWindow is the most inbound jobs that the broker holds. The others stay in the outbox, where repeats for
	// the same issue merge into one row, and where they cannot delay a push.
	inboundWindow = 32
)

// inboundCapacity returns how many more inbound jobs may be dispatched. So that they go in batches, it returns 0 until
// workers have taken half of the window.
func inboundCapacity(db *gorm.DB) (int, error) {
	var held int
	// The kind is tested in the sum and not in WHERE, so that the planner uses the small index of dispatched jobs. The
	// primary key would have it read every inbound job of the last day.
	err := db.Raw(`SELECT COALESCE(SUM(CASE WHEN kind IN ('look', 'webhook') THEN 1 END), 0)
		FROM jobs WHERE dispatched_at IS NOT NULL`).Scan(&held).Error
	if err != nil || held > inboundWindow/2 {
		return 0, err
	}
	return inboundWindow - held, nil
}

// inboundTable is the FROM clause for finding inbound jobs. SQLite must be told the index, or it uses the primary key.
func inboundTable(db *gorm.DB) string {
	if onPostgres(db) {
		return "jobs"
	}
	return "jobs INDEXED BY jobs_inbound"
}
