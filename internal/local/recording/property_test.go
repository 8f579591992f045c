package recording

import (
	"fmt"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/rewind"
)

// state maps each file to its mode and contents.
type state map[string]string

var names = []string{"a", "b", "a/x", "a/y", "b/x/deep", "b/x", ":odd *\n\"é", "-\xff"}

func (r *fixture) state() state { return r.stateOf(r.work) }

func (r *fixture) stateOf(dir string) state {
	files := state{}
	require.NoError(r.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, _ := entry.Info()
		content, notLink := os.Readlink(path)
		if notLink != nil {
			bytes, _ := os.ReadFile(path)
			content = string(bytes)
		}
		files[strings.TrimPrefix(path, dir+"/")] = info.Mode().String() + content
		return nil
	}))
	return files
}

// mutate makes a random change, clearing whatever is in its way.
func (r *fixture) mutate(random *rand.Rand) {
	path := filepath.Join(r.work, names[random.IntN(len(names))])
	other := filepath.Join(r.work, names[random.IntN(len(names))])
	for dir := filepath.Dir(path); dir != r.work; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
			_ = os.Remove(dir)
		}
	}
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	content := fmt.Sprint(random.Uint64())
	info, err := os.Lstat(path)
	kind := random.IntN(7)
	regular := err == nil && info.Mode().IsRegular()
	switch {
	case kind == 0:
		_ = os.RemoveAll(path)
	case kind == 1:
		_ = os.Rename(other, path)
	case kind == 2 && regular:
		_ = os.Chmod(path, info.Mode()^0o111)
	case kind == 3:
		_ = os.RemoveAll(path)
		_ = os.Symlink(content, path)
	default:
		if !regular {
			_ = os.RemoveAll(path)
		}
		_ = os.WriteFile(path, []byte("\x00\xff\r\n"+content), 0o640)
	}
}

// span is the whole directory before and after a step.
type span struct{ before, after state }

// expected is the reference model of a rewind. A path is restored if nothing but the spans has changed it since the
// first span that did, and if no other file is in its way. A moved file stays if it cannot be restored at its old path.
// So does a file or folder that replaced something which cannot be restored.
func expected(spans []span, now state) state {
	content := func(file string) string { return file[min(len(file), len("-rw-r--r--")):] }
	for kept := map[string]bool{}; ; {
		want := expectedKeeping(spans, now, kept)
		settled := true
		original := state{}
		deleted := map[string]bool{}
		held := map[string][]string{}
		for _, s := range slices.Backward(spans) {
			paths := slices.AppendSeq(slices.Collect(maps.Keys(s.before)), maps.Keys(s.after))
			for _, path := range paths {
				if s.before[path] != s.after[path] {
					original[path] = s.before[path]
					deleted[path] = deleted[path] || s.after[path] == ""
					held[path] = append(held[path], content(s.after[path]))
				}
			}
		}
		for source, old := range original {
			for path := range now {
				if old != "" && deleted[source] && want[source] != old && want[path] != now[path] &&
					slices.Contains(held[path], content(old)) {
					kept[path] = true
					settled = false
				}
				if old != "" && want[source] != old && want[path] == "" && nested(path, source) {
					kept[path] = true
					settled = false
				}
			}
		}
		if settled {
			return want
		}
	}
}

func nested(a, b string) bool { return strings.HasPrefix(a, b+"/") || strings.HasPrefix(b, a+"/") }

func expectedKeeping(spans []span, now state, kept map[string]bool) state {
	want := maps.Clone(now)
	first := map[string]int{}
	personal := map[string]bool{}
	last := state{}
	for i, s := range spans {
		both := maps.Clone(s.before)
		maps.Copy(both, s.after)
		for path := range both {
			if s.before[path] == s.after[path] {
				continue
			}
			if _, seen := first[path]; !seen {
				first[path] = i
			} else if last[path] != s.before[path] {
				personal[path] = true
			}
			last[path] = s.after[path]
		}
	}
	maps.DeleteFunc(first,
		func(path string, _ int) bool { return kept[path] || personal[path] || last[path] != now[path] })
	maps.DeleteFunc(want, func(path, _ string) bool { i, ok := first[path]; return ok && spans[i].before[path] == "" })
	for _, path := range slices.SortedFunc(maps.Keys(first), func(a, b string) int { return first[b] - first[a] }) {
		clashes := func(other string) bool { return nested(path, other) }
		if old := spans[first[path]].before[path]; old != "" &&
			!slices.ContainsFunc(slices.Collect(maps.Keys(want)), clashes) {
			want[path] = old
		}
	}
	return want
}

func TestRandomTurnsEditsRewindsAndUndos(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r := newFixture(t, nil)
			random := rand.New(rand.NewPCG(seed, 1))
			if seed == 0 {
				r.watcher.close() // As without inotify.
			}
			var spans []span
			var rewinds []int // The indexes in spans of rewinds and undos.
			var turns []int   // The indexes in spans of turns.
			// reach has, for each span, the index of the earliest turn whose work the span made or reversed.
			var reach []int
			rewoundTo := map[int64]int{}
			numbers := map[int]int{}
			moved := func(from int, s span) {
				rewoundTo[int64(len(spans))] = numbers[from]
				rewinds = append(rewinds, len(spans))
				reach = append(reach, from)
				spans = append(spans, s)
			}
			for turn := 1; turn <= 40; turn++ {
				before := r.state()
				switch action := random.IntN(9); {
				case action < 2:
					r.mutate(random) // A person's edit.
				case action < 6 || len(spans) == 0:
					r.turn(turn, func() {
						for range 1 + random.IntN(3) {
							r.mutate(random)
							if random.IntN(3) == 0 {
								// A person's edit during a command, which cannot be told from the agent's.
								r.mutate(random)
							}
						}
					})
					numbers[len(spans)] = turn
					turns = append(turns, len(spans))
					reach = append(reach, len(spans))
					spans = append(spans, span{before, r.state()})
				case action == 8 && len(rewinds) > 0: // An undo, however much has happened since.
					step := rewinds[random.IntN(len(rewinds))]
					r.restore(step, step+1)
					require.Equal(t, expected(spans[step:step+1], before), r.state(), "the late undo at step %d", turn)
					moved(reach[step], span{before, r.state()})
				default:
					from := turns[random.IntN(len(turns))]
					r.apply(func(steps []Step) []Step { return Since(steps, numbers[from], rewoundTo) })
					var theirs []span
					for i, s := range spans {
						if reach[i] >= from {
							theirs = append(theirs, s)
						}
					}
					require.Equal(t, expected(theirs, before), r.state(), "the rewind at step %d", turn)
					moved(from, span{before, r.state()})
					if action == 7 {
						rewound := r.state()
						r.takeBack(len(spans) - 1)
						require.Equal(t, before, r.state(), "the undo at step %d", turn)
						moved(from, span{rewound, before})
					}
				}
			}
			var lost []string
			for _, step := range rewinds {
				for path, file := range spans[step].before {
					if spans[step].after[path] != file {
						lost = append(lost, path+" "+file)
					}
				}
			}
			require.NotEmpty(t, lost)
			require.ElementsMatch(t, lost, r.recoveredAfterCollecting(), "every file that a rewind or an undo replaced")
		})
	}
}

// recoveredAfterCollecting lets the session expire, and returns each recovered file as its path, mode and contents.
func (r *fixture) recoveredAfterCollecting() (files []string) {
	require.NoError(r.t, os.Chtimes(r.path("s"+stepLogSuffix), time.Time{}, time.Now().Add(-2*time.Hour)))
	require.NoError(r.t, r.collect(r.t.Context(), time.Now().Add(-time.Hour)))
	folder := filepath.Join(r.t.TempDir(), "recovered")
	_, err := r.Recover(r.t.Context(), folder)
	require.NoError(r.t, err)
	for name, file := range r.stateOf(folder) {
		_, path, _ := strings.Cut(name, "/")
		files = append(files, path+" "+file)
	}
	return files
}

// takeBack reverses the steps from index from onwards, and logs the reversal as a new step.
func (r *fixture) takeBack(from int) ([]rewind.Change, []rewind.Skip) {
	return r.restore(from, math.MaxInt)
}

func (r *fixture) restore(from, to int) ([]rewind.Change, []rewind.Skip) {
	return r.apply(func(steps []Step) []Step { return steps[from:min(to, len(steps))] })
}

func (r *fixture) apply(choose func([]Step) []Step) ([]rewind.Change, []rewind.Skip) {
	steps, err := r.Steps("s")
	require.NoError(r.t, err)
	restore, skipped := r.Plan(choose(steps))
	made, err := r.Restore(r.t.Context(), restore)
	require.NoError(r.t, err)
	require.NoError(r.t, r.Append("s", Step{Turn: rewind.Turn{Changes: made}, Seq: int64(len(steps))}))
	return made, skipped
}
