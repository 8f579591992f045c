package tool

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var repository = files{
	".git/config":      "needle\n",
	".gitignore":       "vendor\n*.log\n",
	"vendor/v.go":      "needle\n",
	"out.log":          "needle\n",
	".github/ci.yml":   "needle\n",
	"b.go":             "one\nneedle\nthree\n",
	"src/a.go":         "Needle\n--flag\n",
	"src/[id]/page.ts": "windows\r\n",
}

func TestGrep(t *testing.T) {
	b := newBench(t, repository)
	for want, arguments := range map[string]args{
		".github/ci.yml:1:needle\nb.go:2:needle": {"pattern": "needle"},
		".github/ci.yml\nb.go\nsrc/a.go": {
			"pattern": "needle", "-i": true, "output_mode": "files_with_matches",
		},
		"b.go:3\nsrc/a.go:1":         {"pattern": "e", "type": "go", "output_mode": "count"},
		"b.go\n1-one\n2:needle":      {"pattern": "needle", "paths": "b.go", "-B": 1},
		"b.go:needle":                {"pattern": "needle", "glob": "*.go", "-n": false},
		"b.go:1:one\nb.go:2:needle":  {"pattern": "one.needle", "multiline": true},
		"src/a.go:2:--flag":          {"pattern": "--flag", "paths": []string{b.path("src")}},
		"src/[id]/page.ts:1:windows": {"pattern": "windows$"},
		"No matches.":                {"pattern": "needle", "path": "src"},
		"b.go:1:one\n[First 1 of 3 lines. Narrow the search.]": {"pattern": ".", "paths": "b.go", "head_limit": 1},
	} {
		assert.Equal(t, want, b.ok("grep", arguments), arguments)
	}
	assert.Contains(t, b.fails("grep", args{"pattern": "("}), "regex parse error")
	assert.Contains(t, b.fails("grep", args{"pattern": "a", "type": "nope"}), "file type")
	assert.Contains(t, b.fails("grep", args{"pattern": "a", "paths": "nope"}), "does not exist")
	assert.Contains(t, b.fails("grep", args{"pattern": "a", "output_mode": "nope"}), "output_mode must be")
}

func TestAFloodOfMatchesIsBoundedAndInOrder(t *testing.T) {
	content := files{"0-minified": strings.Repeat("match ", 100_000)}
	for i := range 30 {
		content[fmt.Sprintf("f%02d", i)] = strings.Repeat("match and some more words\n", 6000)
	}
	lines := strings.Split(newBench(t, content).ok("grep", args{"pattern": "match"}), "\n")
	assert.Len(t, lines, defaultGrepLines+1)
	assert.Less(t, len(lines[0]), 500)
	assert.Equal(t, "f00:1:match and some more words", lines[1])
	assert.Equal(t, "[First 200 of very many lines. Narrow the search.]", lines[defaultGrepLines])
}

func TestGlob(t *testing.T) {
	b := newBench(t, repository)
	for pattern, want := range map[string]string{
		"**/*":              ".github/ci.yml\n.gitignore\nb.go\nsrc/[id]/page.ts\nsrc/a.go",
		"*.go":              "b.go\nsrc/a.go",
		"./*.go":            "b.go",
		"src/**/*.{go,ts}":  "src/[id]/page.ts\nsrc/a.go",
		"src/[id]/*":        "src/[id]/page.ts",
		"[!a].g?":           "b.go",
		b.path("src/*.go"):  "src/a.go",
		"*.{log,rs}":        "No files match.",
		`src/\[id\]/p\age*`: "src/[id]/page.ts",
	} {
		assert.Equal(t, want, b.ok("glob", args{"pattern": pattern}), pattern)
	}
	assert.Equal(t, "src/[id]/page.ts", b.ok("glob", args{"pattern": "*/page.ts", "paths": "src"}))
	assert.Contains(t, b.fails("glob", args{"pattern": "{a"}), "not a valid pattern")
}

func TestGrepsGlobNarrowsAndNeverWidens(t *testing.T) {
	b := newBench(t, repository)
	for glob, want := range map[string]string{
		"*": ".github/ci.yml\nb.go\nsrc/a.go", "**/*.{go,log}": "b.go\nsrc/a.go", "src/**": "src/a.go",
		"/b.go": "b.go", "?.go": "b.go\nsrc/a.go",
		"{src/a.go,b.go}": "b.go\nsrc/a.go", "!*.go": ".github/ci.yml", "*.log": "No matches.",
		"vendor/**": "No matches.", "out.log": "No matches.",
	} {
		assert.Equal(t, want, b.ok("grep", args{"pattern": "eedle", "glob": glob, "output_mode": "files_with_matches"}),
			glob)
	}
	assert.Equal(t, "src/a.go:1:Needle", b.ok("grep", args{"pattern": "eedle", "glob": "{a.go,ci.yml}", "type": "go"}))
}

func TestHiddenPathsAreNeitherSearchedNorListed(t *testing.T) {
	b := newBenchWith(t, Options{Dirs: []string{"/"}}, files{
		".env":                "key",
		"sub/.env":            "key",
		"k[e]y {s}/a":         "key",
		"k[e]y {s}/odd\nname": "key",
		"real":                "key",
		".ignore":             "!.env\n",
	})
	require.NoError(t, os.Symlink(b.path("real"), b.path("link")))
	b.hidden = []string{b.path(".env"), b.path("k[e]y {s}"), b.path("link")}
	for _, paths := range []string{"", ".", b.opts.Root, filepath.Dir(b.opts.Root)} {
		for _, glob := range []string{"", "*", ".env", "!!.env"} {
			assert.Regexp(t, `^[^\n]*sub/.env:1:key$`,
				b.ok("grep", args{"pattern": "key", "paths": paths, "glob": glob}), "%s %s", paths, glob)
		}
		assert.Regexp(t, `^[^\n]*\.ignore\n[^\n]*sub/.env$`, b.ok("glob", args{"pattern": "*", "paths": paths}))
	}
	for _, path := range []string{".env", "sub/../.env", "k[e]y {s}/a", "k[e]y {s}/absent", "link", "real"} {
		assert.Contains(t, b.fails("grep", args{"pattern": "key", "paths": path}), "may not be searched")
		assert.Contains(t, b.fails("glob", args{"pattern": "*", "paths": path}), "may not be searched")
	}

	unfiltered := exec.Command("rg",
		slices.Concat(b.hide(b.hidden).flags(), []string{"--hidden", "--files-with-matches", "key", "."})...)
	unfiltered.Dir = b.opts.Root
	opened, err := unfiltered.Output()
	require.NoError(t, err)
	assert.Equal(t, "./sub/.env\n", string(opened), "ripgrep itself skips them")

	b.hidden = []string{b.opts.Root}
	assert.Contains(t, b.fails("glob", args{"pattern": "*"}), "may not be searched")
}

func TestSearchingWithoutRipgrepSaysHowToInstallIt(t *testing.T) {
	b := newBench(t, nil)
	t.Setenv("PATH", t.TempDir())
	for _, name := range []string{"grep", "glob"} {
		assert.Contains(t, b.fails(name, args{"pattern": "a"}), "install ripgrep")
	}
}
