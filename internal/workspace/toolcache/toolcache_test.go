package toolcache

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheNewestEntryOfAMajorVersionIsChosen(t *testing.T) {
	cache := &Cache{Dir: t.TempDir()}
	for _, version := range []string{"20.9.0", "20.19.5", "24.1.0"} {
		entry := filepath.Join(cache.Dir, "node", version, Arch)
		require.NoError(t, os.MkdirAll(entry, 0o755))
		require.NoError(t, os.WriteFile(entry+completeSuffix, nil, 0o644))
	}
	entry, err := cache.Get(t.Context(), Node20)
	require.NoError(t, err)
	assert.Equal(t, "node/20.19.5/"+Arch, entry)
}
