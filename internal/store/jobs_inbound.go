package store

import "gorm.io/gorm"

const (
	// isInbound selects the jobs that events on GitHub cause, of which there can be any number.
	isInbound = "kind IN ('look', 'webhook') AND " + isPending
	// inboundWindow is how many of them the broker holds. The rest stay in the outbox, where those for one
	// place merge, and where no push has to wait behind them.
	inboundWindow = 32
)

// inboundRoom is how many more the broker may be given. They go in batches, so it is 0 until half have been taken.
func inboundRoom(db *gorm.DB) (int, error) {
	var held int
	// The sum keeps the planner to the index of dispatched jobs. That of kinds has every look of the last day.
	err := db.Raw("SELECT COALESCE(SUM(CASE WHEN kind IN ('look', 'webhook') THEN 1 END), 0) FROM jobs WHERE dispatched_at IS NOT NULL").
		Scan(&held).
		Error
	if err != nil || held > inboundWindow/2 {
		return 0, err
	}
	return inboundWindow - held, nil
}

// jobsByInbound names the index to SQLite, which would otherwise take that of kinds.
func jobsByInbound(db *gorm.DB) string {
	if onPostgres(db) {
		return "jobs"
	}
	return "jobs INDEXED BY jobs_inbound"
}
