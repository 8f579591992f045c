package images

import (
	"archive/tar"
	"bytes"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func FuzzNoEntryOfALayerLeavesTheImage(f *testing.F) {
	f.Add("/usr/../bin/a", "../b", byte(tar.TypeSymlink), int64(0o4755), 70000)
	f.Add("a/../../b", "/c", byte(tar.TypeLink), int64(0o644), 0)
	f.Fuzz(func(t *testing.T, name, link string, kind byte, mode int64, owner int) {
		header := &tar.Header{Name: name, Linkname: link, Typeflag: kind, Mode: mode, Uid: owner}
		safe, err := (&unpacker{readOnly: true}).safeHeader(header)
		if err != nil || safe == nil {
			return
		}
		assert.Regexp(t, "^/image(/|$)", filepath.Join("/image", safe.Name))
		if kind == tar.TypeLink {
			assert.Regexp(t, "^/image(/|$)", filepath.Join("/image", safe.Linkname))
		}
		assert.Zero(t, safe.Mode&^0o755)
	})
}

func FuzzAnImageStaysInTheMirror(f *testing.F) {
	f.Add("redis:7")
	f.Add("Ghcr.io:443/acme/build@sha256:" + string(bytes.Repeat([]byte("a"), 64)))
	mirror, err := ParseMirror("mirror.example.com/hub")
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, reference string) {
		parsed, err := parse(reference)
		if err != nil {
			return
		}
		mirrored, err := inMirror(parsed, mirror)
		require.NoError(t, err)
		assert.Regexp(t, `^mirror\.example\.com/hub/`, mirrored.Name())
	})
}
