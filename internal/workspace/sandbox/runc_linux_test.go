package sandbox

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAMountsRestrictionsAreFound(t *testing.T) {
	t.Parallel()
	table, err := os.ReadFile("/proc/self/mounts")
	require.NoError(t, err)
	for _, path := range []string{"/", "/proc", "/dev/shm"} {
		// The last mount on a path hides the earlier ones.
		found := regexp.MustCompile(`(?m)^\S+ `+path+` \S+ (\S+)`).FindAllSubmatch(table, -1)
		require.NotEmpty(t, found, path)
		want := regexp.MustCompile(`\bno(suid|dev|exec)\b`).FindAllString(string(found[len(found)-1][1]), -1)
		assert.ElementsMatch(t, want, restrictionsOn(path), path)
	}
}
