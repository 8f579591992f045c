package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/workspace/limits"
)

func TestConcurrencyFollowsTheScarcerOfMemoryAndProcessors(t *testing.T) {
	assert.Equal(t, 20, concurrencyFor(2<<30, 16))
	assert.Equal(t, 245, concurrencyFor(24<<30, 2))
	assert.Equal(t, 256, concurrencyFor(512<<30, 2))
	assert.Equal(t, 4, concurrencyFor(0, 2), "when the memory is unknown")
}

func TestAMachineIsShortOfMemoryBelowAQuarter(t *testing.T) {
	assert.True(t, shortOfMemory(limits.Memory{Total: 24 << 30, Available: 6<<30 - 1}, 4))
	assert.False(t, shortOfMemory(limits.Memory{Total: 24 << 30, Available: 6 << 30}, 4))
	assert.False(t, shortOfMemory(limits.Memory{}, 4), "when the memory is unknown")
}

func TestAFewSessionsStartWhileThereIsMemoryForOne(t *testing.T) {
	assert.False(t, shortOfMemory(limits.Memory{Total: 24 << 30, Available: 1 << 30}, 3))
	assert.True(t, shortOfMemory(limits.Memory{Total: 1 << 30, Available: 50 << 20}, 1))
	assert.False(t, shortOfMemory(limits.Memory{Total: 1 << 30, Available: 50 << 20}, 0))
}
