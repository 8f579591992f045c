package git_test

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTidyingStoresTheVersionsOfALargeFileAsDeltas(t *testing.T) {
	r := newRig(t)
	content := make([]byte, 2<<20)
	_, _ = rand.Read(content)
	var tree string
	for version := range 5 {
		r.origin.Commit(map[string]string{"large": string(content) + fmt.Sprint(version)})
		tree = r.origin.Git("rev-parse", "HEAD^{tree}")
		require.NoError(t, r.Import(t.Context(), r.origin.Pack(tree)))
	}

	require.NoError(t, r.Upkeep().Tidy(t.Context()))

	usage, err := exec.Command("du", "-sk", r.ObjectsDir()).Output()
	require.NoError(t, err)
	var kibibytes int
	_, err = fmt.Sscan(string(usage), &kibibytes)
	require.NoError(t, err)
	assert.Less(t, kibibytes, 3<<10)
	assert.True(t, r.Has(t.Context(), tree+":large"))
}
