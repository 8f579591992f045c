package web

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestARateLimitRefillsAndForgetsClients(t *testing.T) {
	now := time.Now()
	a := rateLimit[int]{perMinute: 2}
	assert.Zero(t, a.take(0, now)+a.take(0, now))
	for range 5 {
		assert.InDelta(t, 30, a.take(0, now).Seconds(), 0.01, "a refusal spends nothing")
	}
	assert.Zero(t, a.take(0, now.Add(31*time.Second)))

	for client := range 5 * maxClients {
		a.take(client, now.Add(time.Minute))
	}
	assert.LessOrEqual(t, len(a.current)+len(a.previous), 2*maxClients)
}
