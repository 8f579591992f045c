package limits

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/workspace/userns"
)

const (
	// surveyAge is how long a command runs before its task is measured in any case. Space that is freed elsewhere at
	// the same moment hides a task's growth from the disk's own figures.
	surveyAge = 3 * time.Second
	// surveyPause and measurePause are the pauses after a measurement, as multiples of the time that it took.
	surveyPause, measurePause = 100, 2
)

// diskUsage is what is known about the size of a task's files. Measuring them is slow, so it waits until its commands
// have written, or the disk as a whole has lost, enough for the task to be past its limit.
type diskUsage struct {
	// measuring is held during a measurement, and the Enforcer's lock is not.
	measuring sync.Mutex
	// bytes was measured at measuredAt, when the disk's count of consumed space was consumedThen.
	bytes, consumedThen     int64
	measuredAt, pausedUntil time.Time
	// written is what its commands were seen to write since then.
	written int64
	// tolerated is the size up to which a task that is past its limit may still grow.
	tolerated int64
	// ended means that a command was ended after the last measurement began.
	ended bool
}

// diskRoom is the least that the task may still write.
func (g *group) diskRoom() int64 {
	if g.limits.DiskMiB == 0 {
		return math.MaxInt64
	}
	u := &g.usage
	growth := max(g.enforcer.disk.consumed-u.consumedThen, u.written)
	return max(g.limits.DiskMiB*mebibyte, u.tolerated) - u.bytes - growth
}

// enforceDisk measures the task in the background, if that is due.
func (g *group) enforceDisk() {
	u := &g.usage
	d := g.enforcer.disk
	now := time.Now()
	suspect := g.diskRoom() < 0 && now.After(u.pausedUntil)
	survey := g.limits.DiskMiB > 0 && now.After(d.nextSurvey) && now.Sub(u.measuredAt) > surveyAge &&
		g.busiestWriter(now.Add(-surveyAge)) != nil
	if !suspect && !survey || !u.measuring.TryLock() {
		return
	}
	if survey {
		d.nextSurvey = now.Add(surveyAge)
	}
	go func() {
		defer u.measuring.Unlock()
		g.measure()
	}()
}

// settleDisk measures the task now if it may be past its limit, or may have used up the reserve.
func (g *group) settleDisk() {
	e := g.enforcer
	u := &g.usage
	e.mu.Lock()
	e.disk.update()
	inReserve := e.disk.room() < 0
	due := inReserve || g.diskRoom() < 0 || u.ended
	before := u.bytes
	e.mu.Unlock()
	if !due {
		return
	}
	u.measuring.Lock()
	defer u.measuring.Unlock()
	g.measure()
	e.mu.Lock()
	defer e.mu.Unlock()
	if inReserve && u.bytes-before > reserveOf(e.disk.size)/2 {
		g.breaches[reserveBreach]++
		e.disk.relieve()
	}
}

// measure finds the size of the task's files, and ends its busiest writer if that is too much.
func (g *group) measure() {
	e := g.enforcer
	u := &g.usage
	e.mu.Lock()
	began := time.Now()
	consumed := e.disk.consumed
	written := u.written
	var dirs []string
	for _, share := range g.shares {
		dirs = append(dirs, share.dir)
	}
	e.mu.Unlock()

	var bytes int64
	for _, dir := range dirs {
		size, _ := userns.DiskUsage(context.Background(), dir) // The workspace may have just been removed.
		bytes += size
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	u.bytes = bytes
	u.consumedThen = consumed
	u.written -= written
	u.measuredAt = time.Now()
	u.pausedUntil = time.Now().Add(measurePause * time.Since(began))
	e.disk.nextSurvey = time.Now().Add(surveyPause * time.Since(began))
	g.judgeDisk(began)
}

func (g *group) judgeDisk(measuredFrom time.Time) {
	u := &g.usage
	limit := g.limits.DiskMiB * mebibyte
	withGrace := u.bytes + g.enforcer.disk.grace()
	switch {
	case limit == 0 || u.bytes <= limit:
		u.tolerated = 0
		u.ended = false
	case u.ended:
		// The command wrote on while it was being measured, which must not be held against the next one.
		u.tolerated = withGrace
		u.ended = false
	case u.bytes <= u.tolerated:
		u.tolerated = min(u.tolerated, withGrace)
	default:
		u.tolerated = withGrace
		writer := g.busiestWriter(measuredFrom)
		u.ended = writer != nil
		if u.ended {
			g.end(writer, diskBreach)
		} else {
			g.breaches[diskBreach]++
		}
	}
}
