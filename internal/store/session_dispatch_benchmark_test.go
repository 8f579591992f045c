package store_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
)

// BenchmarkDispatchFrom100000 times choosing and dispatching one session, while 200 run.
func BenchmarkDispatchFrom100000(b *testing.B) {
	for _, driver := range []string{"sqlite", "pgx"} {
		for _, groups := range []int{1, 100, 1000} {
			b.Run(fmt.Sprintf("%s/groups=%d", driver, groups), func(b *testing.B) {
				location := filepath.Join(b.TempDir(), "handoff.db")
				if driver == "pgx" {
					location = storetest.Servers(b).Database
				}
				s := storetest.Open(b, location)
				_, err := connectTo(b, location).Exec(fmt.Sprintf(insertSessions, groups))
				require.NoError(b, err)

				for b.Loop() {
					jobs := dispatch(b, s, offerOf(1, store.Caps{}))
					b.StopTimer()
					require.Len(b, jobs, 1)
					lease, err := s.Claim(b.Context(), jobs[0], time.Hour)
					require.NoError(b, err)
					require.NoError(b, lease.Release(b.Context(), time.Millisecond))
					b.StartTimer()
				}
			})
		}
	}
}

// insertSessions adds 200 running sessions and 100,000 waiting ones. Its argument is the number of groups.
const insertSessions = `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100200)
	INSERT INTO jobs (kind, subject, payload, created_at, generation, fence, run_at, lease_until, line)
	SELECT 'session', 'task' || i, '', 0, 0, 0, CASE WHEN i > 200 THEN i END, CASE WHEN i <= 200 THEN 9000000000000 END,
		'{"repo":"acme/r' || (i %% %[1]d) || '","person":' || (i %% %[1]d) || '}' FROM n`
