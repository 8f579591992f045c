package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/github/githubtest"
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

func TestTheChecksAndTheSecondOpinionShareOneRunOfTheSteps(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).serve()
	const look = "echo $(cat ~/price; ls ~ deps); touch ~/litter deps/litter"
	w.must(http.MethodPost, "/api/repos", object{
		"name":          repoName,
		"checks":        []object{{"name": "installed", "run": "cmp price.txt ~/price; " + look}},
		"enabled_tools": withSecondOpinion,
	}, nil)
	w.push("main", map[string]string{
		setupFile:    setupSteps("run: mkdir deps && touch deps/lib-$(cat price.txt) && cp price.txt ~/price"),
		".gitignore": "deps\n",
	})
	w.model.Script(firstLook, Bash(look), Call("submit_review", Args{"findings": []Args{}}))
	w.ask("Prepare the environment", "true")

	for _, price := range []string{"7", "8"} {
		id, _ := w.ask("Set the price to "+price, "echo "+price+" > price.txt; "+look)
		assert.True(t, w.waitIdle(id, "in_review").Evidence.Verified)
		assert.Equal(t, 1, strings.Count(w.log(id), "so the setup steps run here"))
		reviews := w.model.Requests(firstLook)
		seen := reviews[len(reviews)-1].LastToolResult()
		assert.Regexp(t, "^"+price+` \S+: price deps: lib-`+price+"\n", seen, "it has no litter and no older result")
	}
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

func TestABaselinesCachesAreKeptUnlessItHadSecrets(t *testing.T) {
	const check = `mkdir -p ~/.npm/_cacache; echo "$RANDOM$RANDOM [$NPM_TOKEN]" | tee ~/.npm/_cacache/entry`
	w := usualWorld(t, []object{{"name": "fill", "run": check}})
	runBaseline := func(version string) (output string) {
		w.push("main", map[string]string{"go.mod": version})
		var baseline apiTask
		w.must(http.MethodPost, environmentRoute+"/baseline", nil, &baseline)
		w.waitIdle(baseline.ID, "closed")
		return strings.TrimSpace(loggedEvents[event.CheckFinished](w, baseline.ID)[0].Output)
	}

	written := runBaseline("v1")
	_, cached := w.ask("Without secrets", "cat ~/.npm/_cacache/entry")
	assert.Equal(t, written, cached)

	w.setSecret("NPM_TOKEN", "the-secret-value")
	assert.Contains(t, runBaseline("v2"), "[***]")
	w.eventually("the warming", func() bool { return strings.Count(w.server.log(), "warmed the caches") == 2 })
	_, cached = w.ask("With a secret", "cat ~/.npm/_cacache/entry")
	assert.Regexp(t, `^\d+ \[\]$`, cached)
}
