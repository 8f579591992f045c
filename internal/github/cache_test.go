package github

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheCacheDropsWhatWasLongestUnused(t *testing.T) {
	entry := func(key string) *cacheEntry { return &cacheEntry{key: key, body: make([]byte, 100)} }
	c := newCache(2 * entry("a").size())
	for _, key := range []string{"a", "b", "b"} {
		c.put(entry(key))
	}
	assert.NotNil(t, c.get("a"))
	c.put(entry("c"))
	assert.Nil(t, c.get("b"))
	assert.Len(t, c.entries, 2)
}
