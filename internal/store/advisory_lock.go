package store

// advisoryLock holds one of PostgreSQL's advisory locks until the transaction ends. SQLite needs none, because it has
// one writer at a time.
func (tx *transaction) advisoryLock(key int64) error {
	if !onPostgres(tx.DB) {
		return nil
	}
	return tx.Exec("SELECT pg_advisory_xact_lock(?)", key).Error
}
