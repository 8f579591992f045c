package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func FuzzTheNextTimeIsAlwaysLater(f *testing.F) {
	for _, expression := range []string{"30 2 * * *", "*/20 0-3 * mar,oct sun", "@weekly", "0 0 30 2 *", "TZ=UTC"} {
		f.Add(expression, uint32(1_806_195_000))
	}
	f.Fuzz(func(t *testing.T, expression string, seconds uint32) {
		after := time.Unix(int64(seconds), 0)
		for _, zone := range []string{"Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"} {
			due, err := Next(expression, zone, after)
			if err != nil {
				require.ErrorIs(t, err, ErrCron)
				return
			}
			require.True(t, due.After(after), "%v in %s", due, zone)
		}
	})
}
