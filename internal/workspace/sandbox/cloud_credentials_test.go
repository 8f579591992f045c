package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACloudsCredentialsAreCoveredInsideAToolchain(t *testing.T) {
	toolchain := resolved(t.TempDir())
	for _, dir := range []string{"bin", "lib"} {
		require.NoError(t, os.Mkdir(filepath.Join(toolchain, dir), 0o700))
	}
	key := filepath.Join(toolchain, "lib", "account.json")
	require.NoError(t, os.WriteFile(key, []byte("{}"), 0o600))
	env := map[string]string{
		"PATH": filepath.Join(toolchain, "bin"), "GOOGLE_APPLICATION_CREDENTIALS": key, "AWS_SESSION_TOKEN": "token",
	}
	view := scanHost(func(name string) string { return env[name] }, nil)
	assert.Contains(t, strings.Join(view.args, " "), "--ro-bind "+os.DevNull+" "+key)
	assert.NotContains(t, strings.Join(view.env, " "), "token")
}
