package images_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/workspace/images"
	"github.com/handoff/handoff/internal/workspace/images/imagetest"
)

type layer []tar.Header

// bytes leaves out the content of the last entry if it has a size.
func (l layer) bytes(t *testing.T) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, header := range l {
		require.NoError(t, w.WriteHeader(&header))
	}
	_ = w.Close()
	return archive.Bytes()
}

func file(name string) tar.Header { return tar.Header{Name: name, Mode: 0o644} }

func link(kind byte, name, target string) tar.Header {
	return tar.Header{Typeflag: kind, Name: name, Linkname: target, Mode: 0o777}
}

type pullLayers func(layers ...[]byte) (root string, _ error)

// eachWay runs a test for containers' images and for read-only ones, which are unpacked differently.
func eachWay(t *testing.T, test func(t *testing.T, pull pullLayers)) {
	t.Parallel()
	for _, readOnly := range []bool{false, true} {
		t.Run(fmt.Sprint("read-only ", readOnly), func(t *testing.T) {
			registry := imagetest.NewRegistry(t)
			store := newStore(t)
			store.MaxImageBytes = 1 << 20
			test(t, func(layers ...[]byte) (string, error) {
				reference := registry.Push("acme/app:1", imagetest.Image{Layers: layers})
				held, err := store.Pull(t.Context(), images.Request{Reference: reference, ReadOnly: readOnly})
				assert.Empty(t, entriesIn(t, store, "partial"))
				if err != nil {
					return "", err
				}
				t.Cleanup(held.Release)
				return held.Root, nil
			})
		})
	}
}

func TestALayerTouchesNothingOutsideItsImage(t *testing.T) {
	eachWay(t, func(t *testing.T, pull pullLayers) {
		outside := t.TempDir()
		victim := filepath.Join(outside, "victim")
		require.NoError(t, os.WriteFile(victim, []byte("untouched"), 0o600))
		climb := strings.Repeat("../", 20) + outside
		door := link(tar.TypeSymlink, "door", outside)
		for name, entries := range map[string]layer{
			"a path that climbs":         {file(climb + "/victim")},
			"an absolute path":           {file(victim)},
			"through an absolute link":   {door, file("door/victim"), file("door/new")},
			"through a link that climbs": {link(tar.TypeSymlink, "door", climb), file("door/victim")},
			"over a link":                {link(tar.TypeSymlink, "door", victim), file("door")},
			"a hard link":                {link(tar.TypeLink, "copy", victim)},
			"a hard link that climbs":    {link(tar.TypeLink, "copy", climb+"/victim")},
			"a hard link through a link": {door, link(tar.TypeLink, "copy", "door/victim")},
			"a hard link to a link":      {link(tar.TypeSymlink, "door", victim), link(tar.TypeLink, "copy", "door")},
			"a whiteout through a link":  {door, file("door/.wh.victim")},
			"an opaque link":             {door, file("door/.wh..wh..opq")},
			"a whiteout of the parent":   {file(".wh...")},
			"a directory made a link":    {{Typeflag: tar.TypeDir, Name: "door/victim", Mode: 0o777}, door},
			"the root made a link":       {link(tar.TypeSymlink, ".", outside), file("victim")},
		} {
			before, err := os.Stat(victim)
			require.NoError(t, err)
			_, _ = pull(entries.bytes(t)) // It may be refused, or land inside the image.
			after, err := os.Stat(victim)
			require.NoError(t, err, name)
			stat, _ := after.Sys().(*syscall.Stat_t)
			assert.EqualValues(t, 1, stat.Nlink, name)
			assert.EqualValues(t, os.Getuid(), stat.Uid, name)
			assert.Equal(t, []any{before.Mode(), before.Size(), before.ModTime()},
				[]any{after.Mode(), after.Size(), after.ModTime()}, name)
			assert.NoFileExists(t, filepath.Join(outside, "new"), name)
		}
	})
}

func TestABombIsRefusedBeforeItIsWritten(t *testing.T) {
	eachWay(t, func(t *testing.T, pull pullLayers) {
		var many layer
		for i := range 200 {
			many = append(many, file(fmt.Sprint(i)))
		}
		for cause, layers := range map[string][][]byte{
			"unpacks to more than": {layer{{Name: "huge", Size: 1 << 62}}.bytes(t)},
			"more than 2 MB":       {many.bytes(t), many[1:].bytes(t)},
			"directories deep":     {layer{file(strings.Repeat("a/", 200) + "b")}.bytes(t)},
			"data after the end":   {make([]byte, 17<<20)},
			"not a tar archive":    {bytes.Repeat([]byte("text"), 1000)},
		} {
			_, err := pull(layers...)
			require.ErrorContains(t, err, cause)
			assert.Equal(t, fault.Deterministic, fault.Of(err).Kind)
		}
	})
}

func TestWhiteoutsRemoveWhatEarlierLayersAdded(t *testing.T) {
	eachWay(t, func(t *testing.T, pull pullLayers) {
		closed := tar.Header{Typeflag: tar.TypeDir, Name: "b", Mode: 0o555}
		root, err := pull(layer{file("a/kept"), file("a/gone"), closed, file("b/old")}.bytes(t),
			layer{file("a/.wh.gone"), file("b/.wh..wh..opq"), file("b/new")}.bytes(t))
		require.NoError(t, err)
		names, err := fs.Glob(os.DirFS(root), "*/*")
		require.NoError(t, err)
		assert.Equal(t, []string{"a/kept", "b/new"}, names)
	})
}

func TestAnImageGivesNobodyOnTheHostAPrivilege(t *testing.T) {
	eachWay(t, func(t *testing.T, pull pullLayers) {
		root, err := pull(layer{
			{Name: "implied/sudo", Mode: 0o6755},
			{Name: "stranger", Mode: 0o6755, Uid: 1 << 30},
			{Name: "disk", Typeflag: tar.TypeBlock, Mode: 0o666, Devmajor: 8},
			{Name: "whiteout", Typeflag: tar.TypeChar},
			{Name: "pipe", Typeflag: tar.TypeFifo},
		}.bytes(t))
		require.NoError(t, err)
		owners := map[string]uint32{}
		require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			require.NoError(t, err)
			info, err := entry.Info()
			require.NoError(t, err)
			stat, _ := info.Sys().(*syscall.Stat_t)
			owners[name] = stat.Uid
			isWorkers := int(stat.Uid) == os.Getuid()
			assert.False(t, isWorkers && info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0, name)
			return nil
		}))
		one := owners["implied/sudo"]
		assert.Equal(t, map[string]uint32{".": one, "implied": one, "implied/sudo": one, "stranger": one}, owners)
		parent, err := os.Stat(filepath.Dir(root))
		require.NoError(t, err)
		assert.Equal(t, fs.FileMode(0o700), parent.Mode().Perm())
	})
}
