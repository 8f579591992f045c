package tool

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func patchOf(body string) args {
	return args{"input": "*** Begin Patch\n" + body + "\n*** End Patch\n"}
}

const twoFunctions = "def a():\n    x = 1\n\n    return x\n\ndef b():\n    x = 1\n\n    return x\n"

func TestHunks(t *testing.T) {
	for name, c := range map[string]struct{ file, hunks, want string }{
		"context":          {"a\nb\nc\n", "@@\n a\n-b\n+B\n c", "a\nB\nc\n"},
		"no first @@":      {"a\nb\n", "-a\n+A", "A\nb\n"},
		"shared context":   {"a\nb\nc\n", "-a\n+A\n b\n@@\n b\n-c\n+C", "A\nb\nC\n"},
		"line numbers":     {"a\nb\n", "@@ -1,2 +1,2 @@\n a\n-b\n+B", "a\nB\n"},
		"append":           {"a\n", "@@\n+b", "a\nb\n"},
		"after an anchor":  {"a\nc\n", "@@ a\n+b", "a\nb\nc\n"},
		"at the end":       {"x\ny\nx\n", "-x\n+z\n*** End of File", "x\ny\nz\n"},
		"empty file":       {"", "+a", "a\n"},
		"no last newline":  {"a\r\nb", " b\n+c", "a\r\nb\r\nc"},
		"BOM and CRLF":     {"\uFEFFa\r\nb\nc\r\n", "-a\n+A\n+A2\n b", "\uFEFFA\r\nA2\r\nb\nc\r\n"},
		"spaces for tabs":  {"if {\n\told\n}\n", " if {\n-    old\n+    new\n }", "if {\n\tnew\n}\n"},
		"another encoding": {"caf\xe9\na\n", "-a\n+b", "caf\xe9\nb\n"},
		"anchor and a bare blank line": {
			twoFunctions, "@@ def b():\n     x = 1\n\n-    return x\n+    return 2\n",
			strings.TrimSuffix(twoFunctions, "x\n") + "2\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, files{"f": c.file})
			assert.Equal(t, "Edited f.", b.ok(ApplyPatch, patchOf("*** Update File: f\n"+c.hunks)))
			assert.Equal(t, c.want, b.read("f"))
		})
	}
}

func TestAPatchAddsMovesReplacesAndDeletesFiles(t *testing.T) {
	b := newBench(t, files{"run.sh": "old\n", "gone.png": "\x00", "seen.txt": "old\r\n"})
	require.NoError(t, os.Chmod(b.path("run.sh"), 0o755))
	b.ok("view", args{"path": "seen.txt"})
	patch := patchOf(`*** Add File: docs/new.md
+one
+
*** Update File: run.sh
*** Move to: bin/run.sh
-old
+new
*** Delete File: gone.png
*** Delete File: seen.txt
*** Add File: seen.txt
+new`)
	assert.Equal(t, []string{"docs/new.md", "run.sh", "bin/run.sh", "gone.png", "seen.txt", "seen.txt"},
		Paths(ApplyPatch, callOf(ApplyPatch, patch).Arguments))
	assert.Equal(t,
		"Created docs/new.md.\nEdited run.sh.\nMoved run.sh to bin/run.sh.\nDeleted gone.png.\nReplaced seen.txt.",
		b.ok(ApplyPatch, patch))
	assert.Equal(t, "one\n\n", b.read("docs/new.md"))
	assert.Equal(t, "new\r\n", b.read("seen.txt"))
	assert.Equal(t, "new\n", b.ok("bash", args{"command": "test -x bin/run.sh && cat bin/run.sh"})[:4])
	assert.NoFileExists(t, b.path("run.sh"))
	assert.NoFileExists(t, b.path("gone.png"))
}

func TestAPatchWithAMistakeChangesNoFile(t *testing.T) {
	for mistake, want := range map[string]string{
		"*** Update File: two.py\n-    x = 1\n+    x = 2":         "both line 2 and line 7",
		"*** Update File: two.py\n-    return y\n+    return":     "closest lines",
		"*** Update File: two.py\n@@ def c():\n-    x = 1":        "after @@ was not found",
		"*** Update File: two.py\n def a():":                      "change nothing",
		"*** Update File: two.py\nx = 1":                          "line 5 of the patch",
		"*** Update File: two.py\n*** Move to: link":              "already exists",
		"*** Update File: none\n-a":                               "does not exist",
		"*** Update File: ./first\n+again":                        "twice",
		"*** Add File: two.py\n+new":                              "view it first",
		"*** Add File: ../outside\n+new":                          "outside the working directory",
		"*** Add File: .git/config\n+new":                         "git's own files",
		"*** Delete File: link":                                   "symlink",
		"*** Delete File: dir":                                    "directory",
		"*** Update File: latin\n+é":                              "would corrupt it",
		"*** Update File: two.py\n*** Move to: .git/hooks/evil\n": "git's own files",
	} {
		b := newBenchWith(t, Options{ProtectDotGit: true},
			files{"first": "a\n", "two.py": twoFunctions, "dir/x": "", "latin": "\xe9\n"})
		require.NoError(t, os.Symlink("latin", b.path("link")))
		assert.Contains(t, b.fails(ApplyPatch, patchOf("*** Update File: first\n-a\n"+mistake)), want)
		assert.Equal(t, "a\n", b.read("first"), mistake)
		assert.Equal(t, twoFunctions, b.read("two.py"), mistake)
	}
	cutOff := args{"input": "*** Begin Patch\n*** Add File: a\n+half"}
	assert.Contains(t, newBench(t, nil).fails(ApplyPatch, cutOff), endPatch)
}

func FuzzPatch(f *testing.F) {
	f.Add(twoFunctions, "@@ def b():\n-    x = 1\n+    x = 2\n*** End of File")
	f.Add("\uFEFFa\r\nb", "@@ a\n@@ b\n+c\n@@\n b\n\n-c")
	f.Fuzz(func(t *testing.T, content, hunks string) {
		patches, err := parsePatch(beginPatch + "\n" + updateFile + " f\n" + hunks + "\n" + endPatch)
		if err != nil {
			return
		}
		patched, err := applyHunks(content, patches[0].hunks)
		if err == nil && strings.HasPrefix(content, byteOrderMark) {
			assert.True(t, strings.HasPrefix(patched, byteOrderMark))
		}
	})
}
