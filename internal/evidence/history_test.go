package evidence_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

var (
	repositories = flag.String("repositories", "", "a folder of git repositories for TestFlagsOnRealHistory")
	commitCount  = flag.Int("commits", 300, "how many of each repository's newest commits to inspect")
)

// TestFlagsOnRealHistory lists the flags that would have kept real projects' merged commits from being verified, so
// that someone can read them and count the false ones.
func TestFlagsOnRealHistory(t *testing.T) {
	if *repositories == "" {
		t.Skip("needs -repositories")
	}
	entries, err := os.ReadDir(*repositories)
	require.NoError(t, err)
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) { inspectHistory(t, filepath.Join(*repositories, entry.Name())) })
	}
}

func inspectHistory(t *testing.T, dir string) {
	output := func(args ...string) string {
		text, err := exec.Command("git", append([]string{"-C", dir}, args...)...).Output()
		require.NoError(t, err)
		return strings.TrimSpace(string(text))
	}
	mirror, err := git.MirrorOf(t.Context(), t.TempDir(), git.Remote{URL: dir})
	require.NoError(t, err)
	objects := output("rev-parse", "--path-format=absolute", "--git-path", "objects")
	require.NoError(t, os.MkdirAll(filepath.Join(mirror.ObjectsDir(), "info"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(mirror.ObjectsDir(), "info", "alternates"), []byte(objects), 0o644))

	commits := strings.Fields(output("rev-list", "--first-parent", "-n", strconv.Itoa(*commitCount+1), "HEAD"))
	flagged := 0
	withControls := 0
	for i, parent := range commits[1:] {
		paths, err := mirror.ChangedPaths(t.Context(), parent, commits[i])
		require.NoError(t, err)
		before := mirror.Tree(t.Context(), parent)
		var checks []task.Check
		for _, suggestion := range evidence.SuggestChecks(before) {
			checks = append(checks, task.Check{Name: suggestion.Name, Run: suggestion.Run})
		}
		if len(checks) == 0 {
			checks = sandboxChecks
		}
		change := evidence.Change{Before: before, After: mirror.Tree(t.Context(), commits[i]), Paths: paths}
		report := evidence.Inspect(change, checks)
		for _, found := range report.Flags {
			if found.Weakens() {
				t.Logf("%s %s: %s", task.Short(commits[i]), found.Kind, found.Detail)
			}
		}
		if weakening(report) != "" {
			flagged++
		} else if len(report.Controls) > 0 {
			withControls++
			t.Logf("%s puts back %s", task.Short(commits[i]), report.NamesOfControls())
		}
	}
	t.Logf("%d others have controls put back", withControls)
	t.Logf("%d of %d commits up to %s are flagged", flagged, len(commits)-1, task.Short(commits[0]))
}
