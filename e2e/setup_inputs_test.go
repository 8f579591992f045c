package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/event"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestWhatSetupCopiedIsMadeAgainBeforeTheChecks(t *testing.T) {
	w := usualWorld(t, []object{{"name": "installed", "run": "grep good ~/app/price && test -e ~/app/tax"}})
	w.push("main", map[string]string{
		setupFile:  setupSteps("run: git status && sh outer.sh"),
		"outer.sh": "sh inner.sh", "inner.sh": "test -d ~/app || cp -r src ~/app",
		"src/price": "good", "src/tax": "good",
	})
	for prompt, command := range map[string]string{"Break": "echo bad > src/price", "Delete": "rm src/tax"} {
		broken, _ := w.waitEscalated(w.submit(prompt, Bash(command), Say("Done."), Say("Done.")))
		assert.False(t, broken.Evidence.Verified, prompt)
	}

	id, _ := w.ask("Edit what setup did not use", "echo 3 > price.txt")
	assert.True(t, w.waitIdle(id, "in_review").Evidence.Verified)
	assert.Empty(t, loggedEvents[event.SetupStepStarted](w, id))

	w.push("main", map[string]string{"src/price": "good and new"})
	_, installed := w.ask("After the base moved", "cat ~/app/price; echo")
	assert.Equal(t, "good and new", installed)
}

func TestCachesAreWarmedByTheDefaultBranchAlone(t *testing.T) {
	const check = `mkdir -p ~/.npm/_cacache ~/other; echo "$(cat go.mod) [$NPM_TOKEN]" >> ~/.npm/_cacache/entry`
	w := usualWorld(t, []object{{"name": "fill", "run": check}})
	w.setSecret("NPM_TOKEN", "the-secret-value")
	warmings := func() int { return strings.Count(w.server.log(), "warmed the caches") }
	for i, version := range []string{"v1", "v2"} {
		w.push("main", map[string]string{"go.mod": version})
		w.ask("Before "+version, "echo mine > go.mod")
		w.eventually("the warming", func() bool { return warmings() > i })
		w.push("main", map[string]string{"notes.txt": version})
		_, cached := w.ask("After "+version, "echo $(cat ~/.npm/_cacache/entry; ls ~)")
		assert.Equal(t, version+" []", cached)
	}
	assert.Equal(t, 2, warmings())
}
