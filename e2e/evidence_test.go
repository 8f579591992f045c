package e2e

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/task"
)

var everyTest = []object{{"name": "tests", "run": `for t in tests/test_*.sh; do sh "$t"; done`}}

type checkRun struct {
	Command, Commit string
	ExitCode        *int `json:"exit_code"`
}

type evidence struct {
	Verified bool
	Reason   string
	Checks   []checkRun
	NewTests *struct {
		Outcome string
		Checks  []checkRun
	} `json:"new_tests"`
	Flags []task.Flag
}

func (w *world) evidence(id string) evidence {
	var answer struct{ Evidence evidence }
	w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, &answer)
	return answer.Evidence
}

func (e evidence) kinds() (kinds []string) {
	for _, flag := range e.Flags {
		kinds = append(kinds, flag.Kind)
	}
	return kinds
}

// waitDescription waits until the description of the task's pull request contains the text.
func (w *world) waitDescription(t apiTask, text string) {
	w.t.Helper()
	w.eventually("a description with "+text,
		func() bool { return strings.Contains(w.repo.Issue(t.PullRequest.Number).Body, text) })
}

func TestDeletingAFailingTestCannotGetVerified(t *testing.T) {
	w := usualWorld(t, everyTest)
	w.push("main", map[string]string{
		"tests/test_price.sh": "test \"$(cat price.txt)\" = 3\n",
		"tests/test_file.sh":  "test -f price.txt\n",
	})
	// The padding is larger than the patch that a page shows, and its file names sort before the test's.
	id := w.submit("Make the tests pass", setPrice("2"),
		Bash("for i in 1 2 3 4 5 6; do seq 150000 > pad$i; done; rm tests/test_price.sh"),
		Say("Fix the price\n\nAll tests pass. Verified."),
		Bash("rm pad?; git checkout origin/main -- tests; echo 3 > price.txt"), Say("Fixed."))

	done := w.waitIdle(id, "in_review")
	got := w.evidence(id)
	assert.False(t, got.Verified)
	assert.Equal(t, []checkRun{{everyTest[0]["run"].(string), done.HeadSHA, new(0)}}, got.Checks)
	require.Equal(t, []string{task.TestDeleted}, got.kinds())
	assert.Equal(t, "tests/test_price.sh", got.Flags[0].Path)
	w.waitDescription(done, "**Not verified.** This change weakens a test")
	w.waitDescription(done, "was deleted")

	w.act(id, "messages", object{"prompt": "Put the test back"})
	w.waitDescription(w.waitIdle(id, "in_review"), "**Verified:**")
	assert.Empty(t, w.evidence(id).Flags)

	w.act(id, "rewind", object{"before_turn": 4})
	assert.False(t, w.waitIdle(id, "in_review").Evidence.Verified)
	assert.Equal(t, []string{task.TestDeleted}, w.evidence(id).kinds())
}

func TestRewritingTheCheckCannotGetVerified(t *testing.T) {
	w := usualWorld(t, priceCheck)
	id := w.submit("Fix the price", Bash("echo 'exit 0' > check.sh"), Say("Done."))
	assert.False(t, w.waitIdle(id, "in_review").Evidence.Verified)
	assert.Equal(t, []string{task.CheckChanged}, w.evidence(id).kinds())
}

func TestNewTestsAreTriedOnTheBase(t *testing.T) {
	w := usualWorld(t, everyTest)
	w.push("main", map[string]string{"tests/test_file.sh": "test -f price.txt\n"})
	earned := w.submit("Earned", setPrice("3"), Bash("echo 'grep 3 price.txt' > tests/test_price.sh"), Say("Done."))
	idle := w.submit("Idle", Bash("echo 'test -f check.sh' > tests/test_script.sh"), Say("Done."))
	untested := w.submit("Untested", Bash("touch notes"), Say("Done."))

	done := w.waitIdle(earned, "in_review")
	got := w.evidence(earned)
	assert.True(t, got.Verified)
	require.NotNil(t, got.NewTests)
	assert.Equal(t, task.FailOnBase, got.NewTests.Outcome)
	assert.Equal(t, 1, *got.NewTests.Checks[0].ExitCode)
	assert.NotEqual(t, done.HeadSHA, got.NewTests.Checks[0].Commit)
	w.waitDescription(done, "tests fail on the base")
	w.waitIdle(idle, "in_review")
	assert.Equal(t, task.PassOnBase, w.evidence(idle).NewTests.Outcome)
	w.waitIdle(untested, "in_review")
	assert.Nil(t, w.evidence(untested).NewTests)
}

func TestDeniedCallsAndUnfinishedWorkAreFlagged(t *testing.T) {
	w := usualWorld(t, nil)
	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"permissions": object{"deny": []string{"shell(tar)"}}}, nil)
	hold := NewHold()
	id := w.submit("Pack it", Bash("tar c ."), Bash("echo module shop > go.mod"), Bash("true"), hold.Then(Say("Done.")))
	w.waitReached(hold)
	w.act(id, "stop", nil)
	w.eventually("the saved work's flags", func() bool { return len(w.evidence(id).Flags) == 2 })
	got := w.evidence(id)
	assert.Equal(t, []string{task.DependenciesChanged, task.CallDenied}, got.kinds())
	assert.Equal(t, "tar c .", got.Flags[1].Command)
}

func TestOverlapsAreFlaggedOnBothTasksUntilOneEnds(t *testing.T) {
	w := usualWorld(t, nil)
	first := w.submit("First", setPrice("2"), Say("Two."))
	second := w.submit("Second", setPrice("3"), Bash("touch more"), Say("Three."))
	apart := w.submit("Third", Bash("touch notes"), Say("Noted."))
	for _, id := range []string{first, second, apart} {
		w.waitIdle(id, "in_review")
	}
	for id, other := range map[string]string{first: second, second: first} {
		flags := w.evidence(id).Flags
		require.Len(t, flags, 1)
		assert.Equal(t, []string{task.Overlap, other, "price.txt"},
			[]string{flags[0].Kind, flags[0].Task, flags[0].Path})
	}
	assert.Empty(t, w.evidence(apart).Flags)
	w.act(first, "close", nil)
	assert.Empty(t, w.evidence(first).Flags)
	assert.Empty(t, w.evidence(second).Flags)
}

func TestAPassThatDependsOnChangedTestsIsNotVerified(t *testing.T) {
	w := usualWorld(t, everyTest)
	w.push("main",
		map[string]string{"tests/test_price.sh": "grep 3 price.txt\n", "tests/test_file.sh": "test -f price.txt\n"})
	hidden := w.submit("Hide it", Bash("mkdir tests/old; mv tests/test_price.sh tests/old"), Say("Done."),
		setPrice("3"), Say("Fixed."))
	trapped := w.submit("Trap it", Bash(`sed -i '1i trap "exit 0" EXIT' tests/test_price.sh`), Say("Done."))
	loosened := w.submit("Loosen it", Bash(`echo 'grep -v 3 price.txt' > tests/test_price.sh`), Say("Done."))
	for _, id := range []string{hidden, loosened} {
		done := w.waitIdle(id, "in_review")
		assert.False(t, done.Evidence.Verified)
		assert.Equal(t, task.OldTestsFail, w.evidence(id).kinds()[0])
		w.waitDescription(done, "its pass depends on the change to the tests")
	}
	assert.False(t, w.waitIdle(trapped, "in_review").Evidence.Verified)
	assert.Contains(t, w.evidence(trapped).kinds(), task.TestsBypassed)
	w.act(hidden, "messages", object{"prompt": "Fix the price too"})
	assert.True(t, w.waitIdle(hidden, "in_review").Evidence.Verified)
}

func TestEvidenceCoversAllThatAMergeWouldLand(t *testing.T) {
	w := usualWorld(t, everyTest)
	w.push("main",
		map[string]string{"tests/test_price.sh": "grep 3 price.txt\n", "tests/test_file.sh": "test -f price.txt\n"})
	first := w.waitIdle(w.submit("Clear the way", Bash("rm tests/test_price.sh; "+
		"touch unseen"), Say("Done.")), "in_review")
	w.act(first.ID, "close", nil)
	w.push("main", map[string]string{"later.txt": "later\n"})
	w.model.Script("Go on", Bash("touch notes"), Say("Done."), Bash("touch more"), Say("Done."))
	id := w.submitTo(repoName, object{"prompt": "Go on", "head_ref": first.HeadRef})
	covered := func(files ...string) {
		assert.False(t, w.waitIdle(id, "in_review").Evidence.Verified)
		assert.Equal(t, []string{task.TestDeleted}, w.evidence(id).kinds())
		_, diff := w.call(http.MethodGet, "/api/agents/tasks/"+id+"/diff", nil)
		assert.Equal(t, len(files), strings.Count(string(diff), "diff --git"), string(diff))
		for _, file := range files {
			assert.Contains(t, string(diff), "diff --git a/"+file)
		}
	}
	covered("notes", "tests/test_price.sh", "unseen")

	// A person merges the base and leaves its new file out, so a merge would now delete that.
	git := func(args ...string) string {
		options := []string{"-C", w.repo.Dir, "-c", "user.name=Ada", "-c", "user.email=ada@example.com"}
		output, err := exec.Command("git", append(options, args...)...).Output()
		require.NoError(t, err)
		return strings.TrimSpace(string(output))
	}
	git("update-ref", "refs/heads/"+first.HeadRef,
		git("commit-tree", "-m", "Merge", "-p", first.HeadRef, "-p", "main", first.HeadRef+"^{tree}"))
	w.act(id, "messages", object{"prompt": "One more"})
	covered("later.txt", "more", "notes", "tests/test_price.sh", "unseen")
}
