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

// Next returns the first due time after a moment. It goes by the clock on the wall: a time that comes
// twice when summer time ends is due once, and one that is skipped when it starts is still due that night.
func Next(expression, zone string, after time.Time) (time.Time, error) {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "" || zone == "Local" {
		return time.Time{}, ErrZone
	}
	expression = strings.ToLower(expression)
	// The parser would take a zone of its own, and intervals of any length.
	if strings.Contains(expression, "=") || strings.HasPrefix(expression, "@every") {
		return time.Time{}, ErrCron
	}
	parsed, err := cron.ParseStandard(expression)
	if err != nil {
		return time.Time{}, fmt.Errorf("%w (%.100s)", ErrCron, err.Error())
	}
	for wall := sameClockIn(time.UTC, after.In(location)); ; {
		wall = parsed.Next(wall)
		if wall.IsZero() {
			return wall, fmt.Errorf("%w (that day never comes)", ErrCron)
		}
		due := sameClockIn(location, wall)
		// West of Greenwich a skipped time comes out before the gap, and so before its turn.
		due = due.Add(max(0, wall.Sub(sameClockIn(time.UTC, due))))
		if due.After(after) {
			return due, nil
		}
	}
}

func sameClockIn(location *time.Location, t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, location)
}
