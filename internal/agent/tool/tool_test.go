package tool

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

type (
	args  = map[string]any
	files = map[string]string
)

// bench is a working directory and the tools on it.
type bench struct {
	*Local
	t      *testing.T
	hidden []string
}

func newBench(t *testing.T, content files) bench { return newBenchWith(t, Options{}, content) }

func newBenchWith(t *testing.T, opts Options, content files) bench {
	opts.Root = t.TempDir()
	opts.TempDir = t.TempDir()
	opts.Env = append(opts.Env, "PATH="+os.Getenv("PATH"))
	b := bench{t: t, Local: NewLocal(opts)}
	t.Cleanup(b.Close)
	for name, text := range content {
		require.NoError(t, os.MkdirAll(filepath.Dir(b.path(name)), 0o755))
		require.NoError(t, os.WriteFile(b.path(name), []byte(text), 0o644))
	}
	return b
}

func (b bench) path(name string) string { return filepath.Join(b.opts.Root, name) }

func (b bench) read(name string) string {
	content, err := os.ReadFile(b.path(name))
	require.NoError(b.t, err)
	return string(content)
}

func callOf(name string, arguments args) Call {
	encoded, _ := json.Marshal(arguments)
	return Call{Name: name, Arguments: encoded}
}

func (b bench) expect(failed bool, name string, arguments args) string {
	b.t.Helper()
	call := callOf(name, arguments)
	call.Hidden = b.hidden
	result, err := b.Run(b.t.Context(), call, nil)
	require.NoError(b.t, err)
	require.Equal(b.t, failed, result.Failed, result.Content)
	return result.Content
}

func (b bench) ok(name string, arguments args) string {
	b.t.Helper()
	return b.expect(false, name, arguments)
}

func (b bench) fails(name string, arguments args) string {
	b.t.Helper()
	return b.expect(true, name, arguments)
}

func TestEveryToolRefusesMissingArguments(t *testing.T) {
	b := newBench(t, nil)
	for _, d := range Definitions() {
		var schema struct {
			Required   []string
			Properties args
		}
		require.NoError(t, json.Unmarshal(d.Schema, &schema), d.Name)
		assert.Subset(t, schema.Properties, schema.Required)
		assert.NotEmpty(t, b.expect(len(schema.Required) > 0, d.Name, args{}))
	}
	assert.Contains(t, b.fails("fly", nil), `no tool named "fly"`)
	assert.Contains(t, b.fails("view", args{"path": 7}), "argument path cannot be a JSON number")
}

func TestFileToolsStayInside(t *testing.T) {
	outside := newBench(t, files{"private": "hidden text"})
	b := newBench(t, files{"real/a": "inside"})
	for name, target := range map[string]string{
		"file-link": outside.path("private"), "dir-link": outside.opts.Root, "dangling": outside.path("new"),
		"alias": b.path("real"),
	} {
		require.NoError(t, os.Symlink(target, b.path(name)))
	}
	climb, err := filepath.Rel(b.opts.Root, outside.path("private"))
	require.NoError(t, err)
	paths := []string{
		outside.path("private"), climb, "file-link", "dir-link/private", "dir-link/new/deep", "dangling",
		"dangling/deep",
	}
	for _, path := range paths {
		b.fails("view", args{"path": path})
		b.fails("create", args{"path": path, "file_text": "x"})
		b.fails("edit", args{"path": path, "old_str": "hidden", "new_str": "x"})
		b.fails("grep", args{"paths": path, "pattern": "hidden"})
		b.fails("glob", args{"paths": path, "pattern": "*"})
	}
	assert.Equal(t, "No matches.", b.ok("grep", args{"pattern": "hidden"}))
	assert.Equal(t, "private", outside.ok("view", args{"path": "."}))
	assert.Equal(t, "hidden text", outside.read("private"))

	assert.Equal(t, "1\tinside\n", b.ok("view", args{"path": "alias/a"}))
	b.ok("create", args{"path": filepath.Join(b.opts.TempDir, "note"), "file_text": "x"})
}

func TestFurtherDirectoriesAreOpen(t *testing.T) {
	other := newBench(t, files{"open/a": "needle", "opened/b": "needle"})
	b := newBenchWith(t, Options{Dirs: []string{"", other.path("open")}}, nil)
	b.ok("edit", args{"path": other.path("open/a"), "old_str": "needle", "new_str": "pin"})
	assert.Equal(t, other.path("open/a")+":1:pin", b.ok("grep", args{"pattern": "pin", "paths": other.path("open")}))
	assert.Equal(t, other.path("open/a"),
		b.ok("glob", args{"pattern": other.path("open/*"), "paths": other.path("open")}))
	assert.Contains(t, b.fails("view", args{"path": other.path("opened/b")}), "outside")

	everywhere := newBenchWith(t, Options{Dirs: []string{"/"}}, nil)
	everywhere.ok("create", args{"path": other.path("new/c"), "file_text": "made"})
	assert.Equal(t, "made", other.read("new/c"))
}

func TestAPipeBlocksNoTool(t *testing.T) {
	b := newBench(t, nil)
	require.NoError(t, syscall.Mkfifo(b.path("pipe"), 0o644))
	assert.Contains(t, b.fails("view", args{"path": "pipe"}), "pipe, socket or device")
	b.fails("edit", args{"path": "pipe", "old_str": "a", "new_str": "b"})
	b.fails("create", args{"path": "pipe", "file_text": "a"})
	b.fails("grep", args{"paths": "pipe", "pattern": "a"})
	assert.Equal(t, "No matches.", b.ok("grep", args{"pattern": "a"}))
}

func TestCleanTextIsValidAndBounded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		piece := string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "text")
		text := Clean(strings.Repeat(piece, rapid.SampledFrom([]int{1, 9000}).Draw(t, "times")))
		assert.True(t, utf8.ValidString(text))
		assert.NotContains(t, text, "\x00")
		assert.LessOrEqual(t, len(text), MaxResultBytes)
		assert.Equal(t, text, Clean(text))
	})
}
