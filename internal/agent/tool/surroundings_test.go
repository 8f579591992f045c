package tool

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheSurroundingsDoNotOfferDocker(t *testing.T) {
	programs := t.TempDir()
	for _, name := range []string{"docker", "go"} {
		require.NoError(t, os.WriteFile(filepath.Join(programs, name), nil, 0o755))
	}
	b := newBench(t, nil)
	b.opts.Env = []string{"PATH=" + programs}
	assert.Regexp(t, "(?m)^On the PATH: go$", b.ok(Surroundings, args{}))
}
