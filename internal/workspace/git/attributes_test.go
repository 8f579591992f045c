package git_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

func TestGitsOwnFilesAreReadAsWindowsSavesThem(t *testing.T) {
	r := newRig(t)
	r.origin.Commit(map[string]string{
		".gitattributes":     "\uFEFF*.bin filter=lfs\r\n",
		"art/.gitattributes": "\uFEFF*.psd filter=lfs\r\n",
		".gitmodules":        "\uFEFF[submodule \"lib\"]\r\n\tpath = lib\r\n\turl = ../lib.git\r\n",
	})
	head, err := r.Fetch(t.Context(), r.remote, "main")
	require.NoError(t, err)

	filters, err := r.Attribute(t.Context(), head, "filter", []string{"a.bin", "a.psd", "art/a.psd"})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a.bin": "lfs", "art/a.psd": "lfs"}, filters)

	link := rewind.Change{Path: "lib", After: rewind.Entry{Mode: "160000", ID: r.base}}
	tree, err := r.Edit(t.Context(), head+"^{tree}", []rewind.Change{link})
	require.NoError(t, err)
	found, err := r.Submodules(t.Context(), head, tree)
	require.NoError(t, err)
	assert.Equal(t, []git.Submodule{{Path: "lib", URL: "../lib.git", Commit: r.base}}, found)
}
