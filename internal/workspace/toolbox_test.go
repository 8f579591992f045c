package workspace_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/images/imagetest"
)

func TestAnImageNeedsOnlyAShellAndGit(t *testing.T) {
	t.Parallel()
	r := newContainerRig(t, imagetest.Unpacked(t, imagetest.Debian))
	// As with BusyBox, the programs become links to one file that lacks GNU's options.
	r.sh(`cd /usr/bin; sudo sh -ec 'for name in cut find grep sed tar xargs; do ln -sf false $name; done
		rm bash sudo /usr/lib/*/libtinfo*'`)
	r.StopProcesses()

	assert.Equal(t, "agent\nroot /root 1\nnobody", r.sh(`id -un
		sudo -nE A=1 sh -c 'echo $(id -un) $HOME $A'; sudo -u nobody -- id -un`))
	r.sh(`echo hunter22 | sudo tee /etc/leaked; echo two >a.txt; printf '#!/bin/bash\n' >run; chmod +x run; ./run`)
	removed, err := r.RemoveFilesHolding(t.Context(), []string{"hunter22"})
	require.NoError(t, err)
	assert.Equal(t, []string{"/etc/leaked"}, removed)
	snapshot := r.snapshot()
	assert.NotEqual(t, snapshot.Before, snapshot.Tree)
}
