package branch_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/secret/scan/scantest"
)

func TestOnlyWhatTheTaskAddsIsALeak(t *testing.T) {
	t.Parallel()
	old := scantest.Token("old")
	fresh := scantest.Token("new")
	lines := strings.Repeat("line\n", 200)
	f := branchtest.New(t, map[string]string{
		"fixture.txt": old + "\n", "test.pem": scantest.PrivateKey("old"), "long.txt": lines, "gone.txt": "gone\n",
	})
	step := f.Turn(map[string]string{
		"fixture.txt":   "edited " + old + "\n",
		"copy.txt":      old + "\n",
		"test.pem":      scantest.PrivateKey("new"),
		"long.txt":      lines + fresh,
		"é \"x\".db":    "\x00\n" + fresh,
		"large.bin":     strings.Repeat("\x00", 300<<10) + fresh,
		fresh + ".text": fresh,
	}, "gone.txt")

	leaks, err := f.Branch().LeaksInWork(t.Context(), f.Task(), step.To, "Done.\n\nUse "+fresh)
	require.NoError(t, err)
	var places []string
	for _, leak := range leaks {
		places = append(places, leak.String())
	}
	assert.ElementsMatch(t, []string{
		"test.pem line 1 (private-key)", "long.txt line 201 (github-pat)", `é "x".db line 2 (github-pat)`,
		"***.text line 1 (github-pat)", "the commit message line 3 (github-pat)", "large.bin line 1 (github-pat)",
	}, places)
}
