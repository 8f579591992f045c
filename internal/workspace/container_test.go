package workspace_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/workspace/images/imagetest"
)

func TestAContainerHasAnOrdinaryUserWithSudo(t *testing.T) {
	t.Parallel()
	r := newContainerRig(t, imagetest.Unpacked(t, imagetest.Debian))
	assert.Equal(t, "agent\nroot", r.sh("id -un; sudo id -un"))
	assert.Equal(t, "./a.txt", r.sh("rg -l one ."), "the image has no ripgrep")
	r.sh("echo kept | sudo tee /etc/mine; echo two > a.txt")
	r.StopProcesses()
	assert.Equal(t, "kept", r.sh("cat /etc/mine"))
	snapshot := r.snapshot()
	assert.NotEqual(t, snapshot.Before, snapshot.Tree)
}
