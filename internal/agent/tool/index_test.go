package tool

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheIndexChangesNoAnswer(t *testing.T) {
	t.Parallel()
	content := files{
		"binary":      "needle\n\x00",
		"utf16":       "\xff\xfen\x00e\x00e\x00d\x00l\x00e\x00\n\x00",
		"kelvin":      "\u212aelvin CAFÉS\n",
		"odd \n:name": "needle\n",
		"secret":      "needle\n",
		"class":       "ad word x{2}\n",
	}
	for name, text := range repository {
		content[name] = text
	}
	for i := range minIndexedFiles {
		content[fmt.Sprintf("many/%d.txt", i)] = fmt.Sprintf("filler number %d\n", i)
	}
	b := newBench(t, content)
	b.hidden = []string{b.path("secret")}
	b.now = func() time.Time { return time.Now().Add(time.Hour) }
	agree := func(arguments args) {
		indexed, err := b.Run(t.Context(), b.hiding(callOf("grep", arguments)), nil)
		require.NoError(t, err)
		arguments["paths"] = []string{".", ".git/refs"} // The index serves only a search of the whole directory.
		plain, err := b.Run(t.Context(), b.hiding(callOf("grep", arguments)), nil)
		require.NoError(t, err)
		assert.Equal(t, plain, indexed, arguments)
	}
	require.NoError(t, os.Mkdir(b.path(".git/refs"), 0o755))
	for _, pattern := range []string{
		"needle", "(?i)kelvin", "(?i)cafés", "needle|three", "needle|ad", "(absent)?three", "(absent){0,2}three",
		"(nee)+dle", "absent",
		"windows$", "number 1999", "filler", "[a[bc]xyz]d", `\<word\>`, `\b{start}word`, `x\{2\}`, `absent\Qx\E`,
	} {
		agree(args{"pattern": pattern})
	}
	agree(args{"pattern": "NEEDLE", "-i": true, "output_mode": "count"})
	agree(args{"pattern": "needle", "glob": "!*.go", "output_mode": "files_with_matches"})
	agree(args{"pattern": "one.needle", "multiline": true, "type": "go", "-A": 1})
	agree(args{"pattern": "needle", "type": "nope"})

	assert.ElementsMatch(t, []string{"./many/1999.txt", "./utf16", "./kelvin", os.DevNull}, b.narrow(t.Context(),
		search{targets: []string{"."}, mayMatch: requirementOf("filler number 1999|an absent phrase"),
			keep: func(file string) bool {
				return file == "many/1999.txt" || file == "utf16" || file == "kelvin" || file == "b.go"
			}}))

	before, err := os.Stat(b.path("many/7.txt"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(b.path("many/7.txt"), []byte("needle number 7\n"), 0o644))
	require.NoError(t, os.Chtimes(b.path("many/7.txt"), time.Time{}, before.ModTime()))
	require.NoError(t, os.WriteFile(b.path(".gitignore"), []byte("b.go\n"), 0o644))
	require.NoError(t, os.Rename(b.path(".github"), b.path("moved")))
	assert.Contains(t, b.ok("grep", args{"pattern": "needle"}), "many/7.txt:1:needle")
	agree(args{"pattern": "needle"})
}

func (b bench) hiding(call Call) Call {
	call.Hidden = b.hidden
	return call
}
