package prepared_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/prepared"
)

const size = 64 << 10

func building(record prepared.Record) prepared.Build {
	return func(_ context.Context, files string) (prepared.Record, error) {
		return record, errors.Join(os.Mkdir(files, 0o700),
			os.WriteFile(filepath.Join(files, "data"), make([]byte, size), 0o600))
	}
}

func get(t *testing.T, cache *prepared.Cache, repo, recipe string) *prepared.Environment {
	fits := func(r prepared.Record) bool { return r.Recipe == recipe }
	e, err := cache.Get(t.Context(), repo, fits, func() {}, building(prepared.Record{Recipe: recipe}))
	require.NoError(t, err)
	t.Cleanup(e.Release)
	return e
}

func TestConcurrentCallersShareOneBuildEvenIfItFails(t *testing.T) {
	for _, failed := range []bool{false, true} {
		cache := &prepared.Cache{Dir: t.TempDir()}
		const callers = 5
		var builds atomic.Int32
		var waiting, all sync.WaitGroup
		waiting.Add(callers - 1)
		build := func(ctx context.Context, files string) (prepared.Record, error) {
			builds.Add(1)
			waiting.Wait()
			return building(prepared.Record{Failed: failed})(ctx, files)
		}
		call := func() {
			e, err := cache.Get(t.Context(), "repo", func(prepared.Record) bool { return true }, waiting.Done, build)
			if assert.NoError(t, err) {
				e.Release()
			}
		}
		for range callers {
			all.Go(call)
		}
		all.Wait()
		assert.EqualValues(t, 1, builds.Load())
		call()
		assert.Equal(t, failed, builds.Load() == 2, "only a failure is built again")
	}
}

func TestSweepingSparesWhatIsInUse(t *testing.T) {
	cache := &prepared.Cache{Dir: t.TempDir(), MaxBytes: 100 * size}
	old := get(t, cache, "repo", "old")
	current := get(t, cache, "repo", "new")
	var crashed string
	_, err := cache.Get(t.Context(), "repo", func(prepared.Record) bool { return false }, func() {},
		func(_ context.Context, files string) (prepared.Record, error) {
			crashed = files
			return prepared.Record{}, errors.Join(os.Mkdir(files, 0o500), errors.New("crash"))
		})
	require.Error(t, err)
	current.Release()

	require.NoError(t, cache.Sweep())
	assert.DirExists(t, old.Files())
	assert.NoDirExists(t, crashed)
	old.Release()
	require.NoError(t, cache.Sweep())
	assert.NoDirExists(t, old.Files())
	assert.DirExists(t, current.Files())
}

func TestPastTheCapTheLeastRecentlyUsedGoesFirst(t *testing.T) {
	cache := &prepared.Cache{Dir: t.TempDir(), MaxBytes: 5 * size / 2}
	var all []*prepared.Environment
	for _, repo := range []string{"a", "b", "c", "a", "c"} {
		all = append(all, get(t, cache, repo, ""))
		all[len(all)-1].Release()
	}
	require.NoError(t, cache.Sweep())
	assert.DirExists(t, all[0].Files())
	assert.NoDirExists(t, all[1].Files())
	assert.DirExists(t, all[2].Files())
}

func TestAReplacementIsBuiltOnceAndAFailedOneLeavesTheOld(t *testing.T) {
	cache := &prepared.Cache{Dir: t.TempDir(), MaxBytes: 100 * size}
	old := get(t, cache, "repo", "")
	require.NoError(t, cache.Replace(t.Context(), old, building(prepared.Record{Commit: "failed", Failed: true})))
	assert.Equal(t, old.Files(), get(t, cache, "repo", "").Files())
	for _, commit := range []string{"first", "second"} {
		require.NoError(t, cache.Replace(t.Context(), old, building(prepared.Record{Commit: commit})))
	}
	assert.Equal(t, "first", get(t, cache, "repo", "").Commit)
}
