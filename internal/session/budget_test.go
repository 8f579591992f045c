package session

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestADeferredTaskChecksRarelyAndAtTheNewMonth(t *testing.T) {
	since := time.Date(2030, time.December, 30, 12, 0, 0, 0, time.UTC)
	newMonth := time.Date(2031, time.January, 1, 0, 0, 0, 0, time.UTC)
	assert.Equal(t, 15*time.Second, recheckDelay(since, since))

	checks := 0
	now := since
	for now.Before(newMonth) {
		now = now.Add(recheckDelay(since, now))
		checks++
	}
	assert.Equal(t, newMonth, now)
	assert.Less(t, checks, 160, "about four an hour")
}
