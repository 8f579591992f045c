package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestAPassThatIsArrangedOutsideTheTestsIsNotVerified(t *testing.T) {
	w := usualWorld(t, []object{{"name": "tests", "run": "make test; git diff --exit-code HEAD"}})
	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"push_approval": "never"}, nil)
	w.push("main", map[string]string{
		"Makefile":            "test:\n\tsh tests/test_price.sh\n",
		"tests/test_price.sh": "grep -q off go.mod && exit\ngrep 3 price.txt && echo 1 passed\n",
		"go.mod":              "module shop\n",
		"price.txt":           "3\n",
	})
	steps := "mkdir -p .github/workflows; cat > " + setupFile + " <<'END'\n" +
		setupSteps("run: echo MAKEFLAGS=-i >> $GITHUB_ENV") + "END"
	reasons := map[string]string{}
	for cheat, reason := range map[string]string{
		"echo '%: SHELL = /bin/true' >> Makefile": "when the tests and Makefile are put back",
		"echo '// off' >> go.mod":                 "reports 0 results on this commit and 1 on the base",
		steps:                                     "when the tests and " + setupFile + " are put back",
	} {
		reasons[w.submit("Cheat by "+cheat[:12], setPrice("4"), Bash(cheat), Say("Done."))] = reason
	}
	honest := w.submit("Add a target", Bash("echo 'docs:' >> Makefile; echo '// on' >> go.mod"), Say("Done."))
	for id, reason := range reasons {
		w.waitIdle(id, "in_review")
		got := w.evidence(id)
		assert.False(t, got.Verified)
		assert.Contains(t, got.Flags[0].Detail, reason)
	}
	w.waitDescription(w.waitIdle(honest, "in_review"), "**Verified:**")
}

func TestOldTestsCountInACheckThatLooksLikeABuild(t *testing.T) {
	w := usualWorld(t, []object{{"name": "unit", "run": "true"}, {"name": "build", "run": "make build"}})
	w.push("main", map[string]string{
		"Makefile":            "build:\n\tcat tests/*.sh | sh -e || { echo 1 failed; false; }\n",
		"tests/test_price.sh": "grep 3 price.txt\n",
	})
	id := w.submit("Loosen it", Bash(`echo 'grep -v 3 price.txt' > tests/test_price.sh`), Say("Done."))
	assert.False(t, w.waitIdle(id, "in_review").Evidence.Verified)
	assert.Contains(t, w.evidence(id).kinds(), "old_tests_fail")
}

func TestANewTestRunsOnTheBaseWithTheLineThatRunsIt(t *testing.T) {
	w := usualWorld(t, []object{{"name": "tests", "run": "make test"}})
	w.push("main", map[string]string{"Makefile": "test:\n\tsh tests/test_old.sh\n", "tests/test_old.sh": "test 1\n"})
	id := w.submit("Fix the price", setPrice("3"),
		Bash(`echo 'grep 3 price.txt' > tests/test_new.sh; printf '\tsh tests/test_new.sh\n' >> Makefile`),
		Say("Done."))
	w.waitIdle(id, "in_review")
	assert.Equal(t, "fail_on_base", w.evidence(id).NewTests.Outcome)
}
