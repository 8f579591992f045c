package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestConcurrencyFollowsTheScarcerOfMemoryAndProcessors(t *testing.T) {
	assert.Equal(t, 20, concurrencyFor(2<<30, 16))
	assert.Equal(t, 245, concurrencyFor(24<<30, 2))
	assert.Equal(t, 256, concurrencyFor(512<<30, 2))
	assert.Equal(t, 4, concurrencyFor(0, 2), "when the memory is unknown")
}

func TestAMachineIsShortOfMemoryBelowAQuarter(t *testing.T) {
	const start = "MemTotal:       24000000 kB\nMemFree:          100000 kB\nMemAvailable:    "
	assert.True(t, shortOfMemory(start+"5999999 kB\nBuffers: 1 kB\n"))
	assert.False(t, shortOfMemory(start+"6000000 kB\nBuffers: 1 kB\n"))
	assert.False(t, shortOfMemory(""))
}
