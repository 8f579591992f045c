package tool

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestCreate(t *testing.T) {
	b := newBench(t, nil)
	assert.Equal(t, "Created a/b/c.txt.", b.ok("create", args{"path": "a/b/c.txt", "file_text": "one\r\n"}))
	assert.Equal(t, "one\r\n", b.read("a/b/c.txt"))
	b.ok("create", args{"path": "empty", "file_text": ""})
	b.fails("create", args{"path": "empty/below", "file_text": ""})
	b.fails("create", args{"path": "dir/", "file_text": ""})
}

func TestCreateReplacesOnlyAFileThatTheModelHasSeenAsItIs(t *testing.T) {
	b := newBench(t, files{"a.txt": "\uFEFFone\r\n", "latin.txt": "caf\xe9\n"})
	replace := args{"path": "a.txt", "file_text": "two\nthree\n"}
	assert.Contains(t, b.fails("create", replace), "view it first")
	b.ok("edit", args{"path": "a.txt", "old_str": "one", "new_str": "1"})
	assert.Contains(t, b.fails("create", replace), "view it first", "an edit shows nothing of the file")

	b.ok("view", args{"path": "a.txt"})
	b.ok("edit", args{"path": "a.txt", "old_str": "1", "new_str": "one"})
	assert.Equal(t, "Replaced a.txt.", b.ok("create", replace))
	assert.Equal(t, "\uFEFFtwo\r\nthree\r\n", b.read("a.txt"))

	b.ok("bash", args{"command": "echo generated >> a.txt"})
	assert.Contains(t, b.fails("create", replace), "view it first")
	assert.Contains(t, b.read("a.txt"), "generated")

	b.ok("view", args{"path": "latin.txt"})
	assert.Contains(t, b.fails("create", args{"path": "latin.txt", "file_text": "thé\n"}), "would corrupt it")
	b.ok("create", args{"path": "own.txt", "file_text": "first"})
	b.ok("create", args{"path": "own.txt", "file_text": "2"})
	assert.Equal(t, "2", b.read("own.txt"))
}

func TestAFileIsReplacedOnlyOnceAllOfItHasBeenViewed(t *testing.T) {
	b := newBench(t, files{"a.txt": "1\n2\n3\n4\n", "wide.txt": strings.Repeat("x", 20_000), "empty": ""})
	replace := func(path string) args { return args{"path": path, "file_text": "new\n"} }
	view := func(first, last int) { b.ok("view", args{"path": "a.txt", "view_range": []int{first, last}}) }
	view(1, 2)
	view(4, 4)
	b.fails("view", args{"path": "a.txt", "view_range": []int{9, 9}})
	assert.Contains(
		t,
		b.fails("create", replace("a.txt")),
		"3 of its 4 lines in full; view the rest first, from line 3",
	)
	assert.Contains(
		t,
		b.fails("apply_patch", args{"input": "*** Begin Patch\n*** Add File: a.txt\n+new\n*** End Patch"}),
		"from line 3",
	)
	b.ok("edit", args{"path": "a.txt", "old_str": "1", "new_str": "0\n1"})
	view(3, 5)
	assert.Contains(t, b.fails("create", replace("a.txt")), "from line 1", "views of another version do not count")
	view(1, 3)
	b.ok("create", replace("a.txt"))

	b.ok("view", args{"path": "wide.txt"})
	b.fails("create", replace("wide.txt"))
	b.ok("view", args{"path": "wide.txt", "forceReadLargeFiles": true})
	b.ok("create", replace("wide.txt"))
	b.ok("view", args{"path": "empty"})
	b.ok("create", replace("empty"))
}

func TestEditReplacesEveryMatch(t *testing.T) {
	b := newBench(t, files{"a.txt": "aaa x\r\nkeep\naa\n"})
	edit := args{"path": "a.txt", "old_str": "aa", "new_str": "b\nc"}
	assert.Contains(t, b.fails("edit", edit), "replace_all")
	edit["replace_all"] = true
	assert.Equal(t, "Edited a.txt at every match, 2 in all.", b.ok("edit", edit))
	assert.Equal(t, "b\r\nca x\r\nkeep\nb\nc\n", b.read("a.txt"))
	assert.Contains(t, b.fails("edit", edit), "not found")
}

func TestEdit(t *testing.T) {
	for name, c := range map[string]struct {
		before, old, new, after string
		loose                   bool
	}{
		"within a line": {"a := 1\nb := 2\n", "2", "3", "a := 1\nb := 3\n", false},
		"deleting":      {"a\nb\nc", "b\n", "", "a\nc", false},
		"an empty file": {"", "", "a\n", "a\n", false},
		"CRLF and BOM": {
			byteOrderMark + "a\r\nb\r\nc", "a\nb", "x\ny\nz", byteOrderMark + "x\r\ny\r\nz\r\nc", false,
		},
		"a last CRLF line": {"a\r\nb", "b", "b\r\nc", "a\r\nb\r\nc", false},
		"mixed endings":    {"a\r\nb\nc\r\n", "b", "b\nb", "a\r\nb\nb\nc\r\n", false},
		"Latin-1":          {"caf\xe9 = 1\n", "= 1", "= 2", "caf\xe9 = 2\n", false},
		"trailing spaces":  {"a  \nb\nc\n", "a\nb\n", "a\nx\n", "a  \nx\nc\n", true},
		"no final newline": {"a\nb", "b\n", "c\n", "a\nc\n", true},
		"spaces for tabs": {
			"\tif a {\n\t\tb()\n\t}\n", "    if a {\n        b()", "    if a {\n        if c {\n            b()",
			"\tif a {\n\t\tif c {\n\t\t\tb()\n\t}\n", true,
		},
		"one spaced line": {
			"\t\tb()\n", "        b()", "        if c {\n            b()", "\t\tif c {\n\t\t\tb()\n", true,
		},
		"shifted left": {
			"    if a:\n        b()\n", "if a:\n    b()", "if a:\n    c()\nd()",
			"    if a:\n        c()\n    d()\n", true,
		},
		"from a first word": {
			"    if  a:\n        b()\n", "if a:\n        b()", "if z:\n        c()\n    d()",
			"    if z:\n        c()\n    d()\n", true,
		},
		"typography": {
			"It’s “fine”\nold\n", "It's \"fine\"\nold", "It's \"fine\"\nnew", "It’s “fine”\nnew\n", true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, files{"f": c.before})
			require.NoError(t, os.Chmod(b.path("f"), 0o750))
			report := b.ok("edit", args{"path": "f", "old_str": c.old, "new_str": c.new})
			assert.Equal(t, c.after, b.read("f"))
			assert.Equal(t, c.loose, strings.Contains(report, "only when ignoring"), report)
			info, err := os.Stat(b.path("f"))
			require.NoError(t, err)
			assert.EqualValues(t, 0o750, info.Mode())
		})
	}
}

func TestARefusedEditSaysWhyAndChangesNothing(t *testing.T) {
	for name, c := range map[string]struct{ before, old, want string }{
		"twice":         {"a\nb\na\n", "a", "lines 1, 3;"},
		"overlapping":   {"x\nx\nx\n", "x\nx", "lines 1, 2;"},
		"very often":    {strings.Repeat("a\n", 50), "a", "9, 10, and more"},
		"loosely twice": {"z\na  b\na\tb\n", "a b", "lines 2, 3;"},
		"a near miss": {
			strings.Repeat("filler\n", 20) + "func total(items []Item) int {\n", "func total(items []*Item) int {",
			"21\tfunc total(items []Item) int {",
		},
		"another shape": {"if a:\n    b()\nc()\n", "if a:\n    b()\n    c()", "closest lines"},
		"nothing alike": {"a\n", "zebra", "nor anything like it"},
		"only spaces":   {"a\n\nb", "  ", "not found"},
		"empty":         {"a\n", "", "old_str is empty"},
		"no change":     {"new\n", "new", "the same"},
		"binary":        {"a\x00", "a", "binary"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, files{"f": c.before})
			assert.Contains(t, b.fails("edit", args{"path": "f", "old_str": c.old, "new_str": "new"}), c.want)
			assert.Equal(t, c.before, b.read("f"))
		})
	}
}

func TestAnEditTouchesOnlyItsLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.StringMatching(`\t{0,3}[a-cé]{1,4} {0,2}\r?\n`), 1, 9).Draw(t, "lines")
		for i := range lines {
			lines[i] = indentOf(lines[i]) + "line" + strconv.Itoa(i) + strings.TrimLeft(lines[i], "\t")
		}
		i := rapid.IntRange(0, len(lines)-1).Draw(t, "target")
		margin := rapid.SampledFrom([]string{indentOf(lines[i]), "  "}).Draw(t, "margin")
		want := slices.Clone(lines)
		want[i] = indentOf(lines[i]) + "new" + lineEndingAt(lines[i], 0)

		after, _, err := replace(
			strings.Join(lines, ""),
			margin+strings.TrimSpace(lines[i])+"\n",
			margin+"new\n",
			false,
		)
		require.NoError(t, err)
		assert.Equal(t, strings.Join(want, ""), after)
	})
}

func TestAnyEditSucceedsOrExplains(t *testing.T) {
	text := rapid.StringMatching(`[ab \t\r\n’]{0,12}`)
	rapid.Check(t, func(t *rapid.T) {
		_, report, err := replace(
			text.Draw(t, "file"),
			text.Draw(t, "old"),
			text.Draw(t, "new"),
			rapid.Bool().Draw(t, "all"),
		)
		assert.NotEqual(t, err != nil, report != "")
	})
}
