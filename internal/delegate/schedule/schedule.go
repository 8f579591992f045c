// Package schedule says when a cron expression is next due in a time zone.
package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // A container often has no zones of its own.

	"github.com/robfig/cron/v3"
)

// Why a schedule is refused.
var (
	ErrCron = errors.New(
		"the schedule must be five cron fields, such as “0 9 * * mon-fri”, or @hourly, @daily, @weekly or @monthly",
	)
	ErrZone = errors.New("the time zone must be an IANA name, such as Europe/Berlin or UTC")
)

// Next returns the first due time after a moment, by the local clock. A time that occurs twice when daylight saving
// time ends is due once. A time that is skipped when it starts is still due that night.
func Next(expression, zone string, after time.Time) (time.Time, error) {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "" || zone == "Local" {
		return time.Time{}, ErrZone
	}
	expression = strings.ToLower(expression)
	// The parser also accepts a TZ= prefix, which would override zone, and @every with an interval of any length.
	if strings.Contains(expression, "=") || strings.HasPrefix(expression, "@every") {
		return time.Time{}, ErrCron
	}
	parsed, err := cron.ParseStandard(expression)
	if err != nil {
		return time.Time{}, fmt.Errorf("%w (%.100s)", ErrCron, err.Error())
	}
	// The search runs on the local clock's reading as if it were UTC, where no hour is repeated or skipped.
	wall := sameClockIn(time.UTC, after.In(location))
	for {
		wall = parsed.Next(wall)
		if wall.IsZero() {
			return wall, fmt.Errorf("%w (that day never comes)", ErrCron)
		}
		due := sameClockIn(location, wall)
		// West of Greenwich, time.Date maps a skipped time to before the gap, which is too early. This moves it to
		// after the gap.
		due = due.Add(max(0, wall.Sub(sameClockIn(time.UTC, due))))
		if due.After(after) {
			return due, nil
		}
	}
}

// sameClockIn returns the time in another zone whose clock shows the same as t's.
func sameClockIn(location *time.Location, t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, location)
}
