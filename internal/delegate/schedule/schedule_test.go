package schedule_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/delegate/schedule"
)

func TestRunsFollowTheClockOnTheWall(t *testing.T) {
	for name, c := range map[string]struct {
		cron, zone, after string
		want              []string
	}{
		"weekdays": {
			"0 9 * * Mon-Fri", "Asia/Kolkata", "2027-01-01T03:30:00Z",
			[]string{"2027-01-04T03:30:00Z", "2027-01-05T03:30:00Z"},
		},
		"a repeated hour": {
			"30 1 * * *", "America/New_York", "2027-11-06T12:00:00Z",
			[]string{"2027-11-07T05:30:00Z", "2027-11-08T06:30:00Z"},
		},
		"within the repeated hour": {
			"45 1 * * *", "America/New_York", "2027-11-07T06:10:00Z",
			[]string{"2027-11-08T06:45:00Z"},
		},
		"a skipped hour": {
			"30 2 * * *", "Europe/Berlin", "2027-03-27T12:00:00Z",
			[]string{"2027-03-28T01:30:00Z", "2027-03-29T00:30:00Z"},
		},
		"a skipped hour west of Greenwich": {
			"30 2 * * *", "America/New_York", "2027-03-13T12:00:00Z",
			[]string{"2027-03-14T07:30:00Z", "2027-03-15T06:30:00Z"},
		},
		"a descriptor": {"@monthly", "UTC", "2027-01-02T00:00:00Z", []string{"2027-02-01T00:00:00Z"}},
	} {
		at, err := time.Parse(time.RFC3339, c.after)
		require.NoError(t, err)
		for _, want := range c.want {
			at, err = schedule.Next(c.cron, c.zone, at)
			require.NoError(t, err, name)
			assert.Equal(t, want, at.UTC().Format(time.RFC3339), name)
		}
	}
}

func TestWhatIsNoScheduleIsRefused(t *testing.T) {
	for _, cron := range []string{
		"", "daily", "* * * *", "* * * * * *", "61 * * * *", "@every 1s", "@Every 1s", "TZ=UTC", "0 0 30 2 *",
	} {
		_, err := schedule.Next(cron, "UTC", time.Now())
		assert.ErrorIs(t, err, schedule.ErrCron, cron)
	}
	for _, zone := range []string{"", "Local", "Berlin", "../etc/passwd"} {
		_, err := schedule.Next("@daily", zone, time.Now())
		assert.ErrorIs(t, err, schedule.ErrZone, zone)
	}
}
