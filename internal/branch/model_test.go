package branch_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/workspace/rewind"
)

// file is a file in the reference model. Its zero value means that there is no such file.
type file struct{ mode, content string }

type files map[string]file

// step is a turn, a rewind or an undo.
type step struct{ before, after files }

var paths = []string{
	"a",
	"a/b",
	"a/b/c",
	"a.txt",
	"d",
	"d/e",
	"sp ace/é 日本",
	"-rf",
	":(glob)*",
	"q\"uo\\te",
	"new\nline",
	"tab\t/\xff\xfe",
}

func overlap(a, b string) bool {
	return strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/")
}

func anyOverlaps(among []string, path string) bool {
	return slices.ContainsFunc(among, func(other string) bool { return overlap(other, path) })
}

func (f files) paths() []string { return slices.Sorted(maps.Keys(f)) }

func (f files) set(path string, to file) {
	f[path] = to
	if to == (file{}) {
		delete(f, path)
	}
}

func (s step) changed() []string {
	both := maps.Clone(s.before)
	maps.Copy(both, s.after)
	return slices.DeleteFunc(both.paths(), func(path string) bool { return s.before[path] == s.after[path] })
}

// edited writes, deletes, renames or changes the mode of a few files. A new one replaces whatever is in its way.
func (f files) edited(random *rand.Rand) files {
	next := maps.Clone(f)
	put := func(made file) {
		path := paths[random.IntN(len(paths))]
		maps.DeleteFunc(next, func(other string, _ file) bool { return overlap(other, path) })
		next[path] = made
	}
	for range 1 + random.IntN(3) {
		unique := fmt.Sprint(random.Uint64())
		action := random.IntN(7)
		old := ""
		if len(next) == 0 {
			action = 0
		} else {
			old = next.paths()[random.IntN(len(next))]
		}
		switch was := next[old]; action {
		case 0, 1:
			put(file{rewind.ModeFile, unique + "\r\n"})
		case 2:
			put(file{rewind.ModeExecutable, "\x00\xff\r\n" + unique})
		case 3:
			put(file{rewind.ModeSymlink, "../" + unique})
		case 4:
			delete(next, old)
		case 5:
			delete(next, old)
			put(was)
		case 6:
			if flipped, ok := map[string]string{
				rewind.ModeFile: rewind.ModeExecutable, rewind.ModeExecutable: rewind.ModeFile,
			}[was.mode]; ok {
				next[old] = file{flipped, was.content}
			}
		}
	}
	return next
}

// takenBack returns the files without the steps, and the paths that must be left as they are.
func (f files) takenBack(steps []step) (result files, skipped []string) {
	var order []string
	first := files{}
	last := files{}
	held := map[string][]string{}
	deleted := map[string]bool{}
	stays := map[string]bool{}
	for _, s := range steps {
		for _, path := range s.changed() {
			if !slices.Contains(order, path) {
				order = append(order, path)
				first[path] = s.before[path]
				last[path] = s.before[path]
			}
			// A person edited the file between the steps.
			stays[path] = stays[path] || last[path] != s.before[path]
			last[path] = s.after[path]
			held[path] = append(held[path], s.after[path].content)
			deleted[path] = deleted[path] || s.after[path] == file{}
		}
	}
	order = slices.DeleteFunc(order, func(path string) bool { return f[path] == first[path] })
	for again := true; again; {
		result = maps.Clone(f)
		skipped = nil
		again = false
		free := func(path string) bool { return !stays[path] && f[path] == last[path] }
		maps.DeleteFunc(result, func(path string, _ file) bool {
			return slices.Contains(order, path) && free(path) && first[path] == file{}
		})
		for _, path := range slices.Backward(order) {
			if free(path) && (first[path] == file{} || f[path] != file{} || !anyOverlaps(result.paths(), path)) {
				result.set(path, first[path])
			} else {
				skipped = append(skipped, path)
			}
		}
		// A moved file stays if its old path is skipped.
		for _, from := range skipped {
			for _, to := range order {
				if deleted[from] && first[from] != (file{}) && f[to] != (file{}) && result[to] != f[to] && !stays[to] &&
					slices.Contains(held[to], first[from].content) {
					stays[to] = true
					again = true
				}
				// So does a file or a folder that replaced a skipped path.
				if first[from] != (file{}) && overlap(from, to) && f[to] != (file{}) && result[to] == (file{}) {
					stays[to] = true
					again = true
				}
			}
		}
	}
	slices.Sort(skipped)
	return result, skipped
}
