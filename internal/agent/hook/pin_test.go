package hook

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/repoconfig"
)

var trusted = fstest.MapFS{"ci/g.sh": {}, "ci/a b.py": {}, "data": {}, "make": {}}

func TestPinRewritesScriptsAndNothingElse(t *testing.T) {
	// G in an expected command is short for the pinned script's path.
	for source, want := range map[string]string{
		"./ci/g.sh data": "G data",
		"A=é node ci/g.sh --flag 2>/dev/null || true":           "A=é node G --flag 2>/dev/null || true",
		"bash -euo pipefail ci/g.sh data":                       "bash -euo pipefail G data",
		`"$CLAUDE_PROJECT_DIR"/ci/g.sh | /repo/ci/g.sh`:         "G | G",
		`. "${CLAUDE_PROJECT_DIR:-.}/ci/g.sh"; source ci/g.sh`:  ". G; source G",
		`"$(git rev-parse --show-toplevel || pwd)/ci/g.sh"`:     "G",
		"pwsh -NoProfile -File ${workspaceFolder}/ci/g.sh":      "pwsh -NoProfile -File G",
		"timeout 5s env A=b uv run --with x python ci/g.sh":     "timeout 5s env A=b uv run --with x python G",
		"(cd ci && sh g.sh); echo $(ci/g.sh)":                   "(cd ci && sh G); echo $(G)",
		`s=$PWD/ci/g.sh; [ -x "$s" ] && [[ -f data ]] && "$s"`:  `s=$PWD/ci/g.sh; [ -x G ] && [[ -f data ]] && G`,
		"if [[ -f ci/g.sh ]]; then exec ci/g.sh; fi":            "if [[ -f G ]]; then exec G; fi",
		"bash -lc 'ci/g.sh data'":                               "bash -lc " + quote("'/pin/ci/g.sh' data"),
		"make data; cat ci/g.sh; ./new.sh; ../ci/g.sh; $x/data": "",
		"python -m pytest ci/g.sh; npx -y prettier data":        "",

		`python3.12 -u "ci/a b.py"; python ci/a\ b.py`: "python3.12 -u '/pin/ci/a b.py'; python '/pin/ci/a b.py'",
	} {
		if want == "" {
			want = source
		}
		pinned, _ := Pin([]repoconfig.Hook{{Bash: source}}, trusted, "/repo", "/pin")
		assert.Equal(t, strings.ReplaceAll(want, "G", "'/pin/ci/g.sh'"), pinned[0].Bash)
	}
}

func TestPinReadsExecAndCwd(t *testing.T) {
	hooks := []repoconfig.Hook{
		{Exec: "python", Args: []string{"a b.py", "g.sh"}, Cwd: "ci"},
		{Exec: "${workspaceFolder}/ci/g.sh"},
		{Bash: "ci/g.sh"},
	}
	pinned, scripts := Pin(hooks, trusted, "/repo", "/pin")
	assert.Equal(t, []string{"/pin/ci/a b.py", "g.sh"}, pinned[0].Args)
	assert.Equal(t, "/pin/ci/g.sh", pinned[1].Exec)
	assert.Equal(t, []string{"ci/a b.py", "ci/g.sh"}, scripts)
	assert.Equal(t, "a b.py", hooks[0].Args[0], "the originals are left alone")
}

func TestAnAgentCannotLoosenAPinnedGuard(t *testing.T) {
	r := runner(t, PreToolUse, "./ci/g.sh", "./ci/g.sh\n(")
	pinnedRoot := t.TempDir()
	writeFile(t, filepath.Join(pinnedRoot, "ci/g.sh"), "#!/bin/sh\ncat note >&2; exit 2", 0o755)
	writeFile(t, filepath.Join(r.Root, "ci/g.sh"), "#!/bin/sh\n", 0o755)
	writeFile(t, filepath.Join(r.Root, "note"), "from the agent's tree", 0o644)
	pinned, _ := Pin(r.Hooks, os.DirFS(pinnedRoot), r.Root, pinnedRoot)
	for i, reason := range []string{"from the agent's tree", "does not parse"} {
		r.Hooks = pinned[i : i+1]
		out, _ := fire(t, r, listFiles)
		assert.Equal(t, Deny, out.Decision)
		assert.Contains(t, out.Reason, reason)
	}
}
