package recording

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/rewind"
)

// fixture records a directory that is not a git repository, under the session name "s".
type fixture struct {
	*Store
	*Recorder
	t *testing.T
}

func newFixture(t *testing.T, files map[string]string) *fixture {
	store, err := Open(t.TempDir(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(store.Close)
	r := &fixture{Store: store, t: t}
	r.write(files)
	r.Recorder, err = store.Record(t.Context())
	require.NoError(t, err)
	t.Cleanup(r.Stop)
	return r
}

func (r *fixture) write(files map[string]string) {
	for name, content := range files {
		require.NoError(r.t, os.WriteFile(filepath.Join(r.work, name), []byte(content), 0o644))
	}
}

func (r *fixture) turn(number int, act func()) rewind.Turn {
	_, err := r.Changes(r.t.Context())
	require.NoError(r.t, err)
	act()
	turn := rewind.Turn{Number: number}
	turn.Changes, err = r.Changes(r.t.Context())
	require.NoError(r.t, err)
	require.NoError(r.t, r.Append("s", Step{Turn: turn}))
	return turn
}

func numbered(prefix string, count int, content string) map[string]string {
	files := map[string]string{}
	for i := range count {
		files[fmt.Sprint(prefix, i)] = fmt.Sprint(content, i)
	}
	return files
}

func TestExactly500FilesAreRestoredAndOneMoreIsNot(t *testing.T) {
	t.Parallel()
	r := newFixture(t, numbered("fits", rewind.MaxFiles, "old"))
	reason, _ := r.turn(1, func() { r.write(numbered("fits", rewind.MaxFiles, "new")) }).Limit()
	assert.Empty(t, reason)
	reason, _ = r.turn(2, func() { r.write(numbered("past", rewind.MaxFiles+1, "new")) }).Limit()
	assert.Equal(t, rewind.TooManyFiles, reason)

	started := time.Now()
	made, skipped := r.takeBack(0)
	t.Log("rewinding 500 files took", time.Since(started))
	assert.Len(t, made, rewind.MaxFiles)
	require.Len(t, skipped, rewind.MaxFiles+1)
	assert.Equal(t, rewind.TooManyFiles, skipped[0].Reason)
	assert.Contains(t, r.state()["fits499"], "old499")
}

func TestExactly10MBIsRestoredAndOneByteMoreIsNot(t *testing.T) {
	t.Parallel()
	full := strings.Repeat("\x00", rewind.MaxFileBytes)
	r := newFixture(t, map[string]string{"fits": full, "past": full + "x"})
	_, message := r.turn(1, func() { r.write(map[string]string{"fits": "", "past": ""}) }).Limit()
	assert.Equal(t, `Turn 1 changed "past". A rewind cannot restore a file over 10 MB.`, message)
	_, skipped := r.takeBack(0)
	assert.Equal(t, []rewind.Skip{{Path: "past", Reason: rewind.TooLarge}}, skipped)
	assert.True(t, strings.HasSuffix(r.state()["fits"], full))
}

func TestAnIgnoredFileOutlivesTheRemovalOfItsRule(t *testing.T) {
	t.Parallel()
	r := newFixture(t, map[string]string{".gitignore": "*.env\n", "a.env": "mine"})
	r.turn(1, func() { r.write(map[string]string{"new.env": "made"}) })
	r.turn(2, func() { r.write(map[string]string{".gitignore": "", "a.env": "changed"}) })
	made, _ := r.takeBack(0)
	require.Len(t, made, 1)
	assert.Equal(t, ".gitignore", made[0].Path)
}

func TestCollectingKeepsWhatARecentSessionNeeds(t *testing.T) {
	t.Parallel()
	r := newFixture(t, map[string]string{"a": "old", "unneeded": "only the old session knew this"})
	r.turn(1, func() { r.write(map[string]string{"a": "new"}) })
	require.NoError(t, r.Append("old", Step{}))
	require.NoError(t, os.Chtimes(r.path("old"+stepLogSuffix), time.Time{}, time.Now().Add(-2*time.Hour)))
	require.NoError(t, Collect(t.Context(), r.dataDir, time.Now().Add(time.Hour)))
	require.DirExists(t, r.dir, "a store in use is left alone")

	r.Close()
	require.NoError(t, Collect(t.Context(), r.dataDir, time.Now().Add(-time.Hour)))
	assert.NoFileExists(t, r.path("old"+stepLogSuffix))
	assert.Error(t, r.read(t.Context(), []string{r.files["unneeded"].Entry.ID}, func(int, []byte) error { return nil }))
	r.takeBack(0)
	assert.Contains(t, r.state()["a"], "old")

	require.NoError(t, Collect(t.Context(), r.dataDir, time.Now().Add(time.Hour)))
	assert.NoDirExists(t, r.dir)
}

func TestAMovedFileStaysIfItCannotGoBack(t *testing.T) {
	t.Parallel()
	r := newFixture(t, map[string]string{
		".gitignore": "*.env\n",
		"a.env":      "key",
		"notes":      "old notes",
		"plain":      "text",
		"big":        strings.Repeat("x", rewind.MaxFileBytes+1),
	})
	at := func(name string) string { return filepath.Join(r.work, name) }
	require.NoError(t, os.Chtimes(at("a.env"), time.Time{}, time.Now().Add(-time.Hour)))
	r.turn(1, func() {
		for _, name := range []string{"a.env", "notes", "plain"} {
			require.NoError(t, os.Rename(at(name), at(name+".moved")))
		}
	})
	r.turn(2, func() {
		require.NoError(t, os.Remove(at("big")))
		r.write(map[string]string{"big.gz": "packed"})
	})
	r.write(map[string]string{"notes": "a person's new notes"})

	_, skipped := r.takeBack(0)
	assert.Equal(t, []rewind.Skip{
		{Path: "a.env.moved", Reason: rewind.OnlyCopy},
		{Path: "big", Reason: rewind.TooLarge},
		{Path: "big.gz", Reason: rewind.OnlyCopy},
		{Path: "notes", Reason: rewind.UserModified},
		{Path: "notes.moved", Reason: rewind.OnlyCopy},
	}, skipped)
	assert.FileExists(t, at("plain"))
	assert.NoFileExists(t, at("plain.moved"))
}

func TestAnEditMadeSinceThePlanStopsTheRestore(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"changed", "made"} {
		r := newFixture(t, map[string]string{"changed": "old"})
		plan, _ := r.Plan([]Step{{Turn: r.turn(1, func() { r.write(map[string]string{name: "the agent's"}) })}})
		r.write(map[string]string{name: "mine"})
		_, err := r.Restore(t.Context(), plan)
		require.ErrorContains(t, err, "changed meanwhile")
		assert.Contains(t, r.state()[name], "mine")
	}
}
