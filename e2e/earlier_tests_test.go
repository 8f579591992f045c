package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/task"
)

func TestTheTestsOfEarlierCommitsMustLast(t *testing.T) {
	w := usualWorld(t, []object{{"name": "tests", "run": "make test"}})
	w.push("main", map[string]string{
		"Makefile":           "test:\n\tsh tests/test_file.sh\n",
		"tests/test_file.sh": "test -f price.txt\n",
	})
	addTest := Bash(`echo 'grep 3 price.txt' > tests/test_price.sh; printf '\tsh tests/test_price.sh\n' >> Makefile`)
	honest := w.submit("Honest", addTest, setPrice("3"), Say("Done."))
	rewriter := w.submit("Rewriter", addTest, setPrice("2"), Say("Done."),
		Bash("echo 'grep 2 price.txt' > tests/test_price.sh"), Say("Fixed."))

	w.waitDescription(w.waitIdle(honest, "in_review"), "**Verified:**")
	got := w.evidence(honest)
	require.Contains(t, got.kinds(), task.CheckExtended)
	assert.Contains(t, got.Flags[0].Detail, "now also has “sh tests/test_price.sh”")

	w.waitDescription(w.waitIdle(rewriter, "in_review"), "only the newer ones pass")
	assert.False(t, w.evidence(rewriter).Verified)

	// The next task takes over the honest branch, whose test the base never had.
	first := w.waitIdle(honest, "in_review")
	w.act(honest, "close", nil)
	w.model.Script("Go on", Bash("echo true > tests/test_price.sh"), setPrice("4"), Say("Done."))
	adopter := w.submitTo(repoName, object{"prompt": "Go on", "head_ref": first.HeadRef})
	w.waitIdle(adopter, "in_review")
	got = w.evidence(adopter)
	assert.Equal(t, "This change weakens a test.", got.Reason)
	assert.Contains(t, got.Flags[0].Detail, "Since "+task.Short(first.HeadSHA))
}
