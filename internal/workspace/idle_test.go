package workspace_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

func TestASuspendedWorkspaceKeepsALargeFilesVersionsAsDeltas(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	r.sh(`head -c 2M /dev/urandom > data
		for i in 1 2 3 4 5; do echo $i >> data; git add data; git commit -qm "Version $i"; done`)
	r.snapshot()

	require.NoError(t, r.Suspend())

	kibibytes, err := strconv.Atoi(r.sh("du -sk .git/objects | cut -f1"))
	require.NoError(t, err)
	assert.Less(t, kibibytes, 4<<10)
	assert.Equal(t, "1", r.sh("git show HEAD~4:data | tail -c 2"))
}
