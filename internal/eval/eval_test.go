package eval_test

import (
	"strconv"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/eval"
	"github.com/handoff/handoff/internal/task"
)

// runOf has a contestant for each text, whose letters are its results: passed, failed or void. An attempt costs $1.
func runOf(results ...string) (run eval.Run) {
	names := map[rune]task.TrialResult{'p': task.TrialPassed, 'f': task.TrialFailed, 'v': task.TrialVoid}
	for contestant, letters := range results {
		run.Contestants = append(run.Contestants, eval.Contestant{Model: strconv.Itoa(contestant)})
		for i, letter := range letters {
			run.Attempts = append(run.Attempts, eval.Attempt{
				Commit: strconv.Itoa(i), Contestant: contestant, Result: names[letter],
				Spend: task.Spend{Calls: 1, Cost: task.Dollar},
			})
		}
	}
	return run
}

func TestAScoreLeavesOutVoidAttempts(t *testing.T) {
	s := runOf("ppppppppffvv").Scores()[0]
	assert.Equal(t, []int{8, 10, 2}, []int{s.Solved, s.Attempted, s.Void})
	assert.InDelta(t, 0.490, s.Low, 0.001)
	assert.InDelta(t, 0.943, s.High, 0.001)
	assert.Equal(t, 12*task.Dollar, s.Spend.Cost)
	each, _ := s.PerSolved()
	assert.Equal(t, task.Dollars(1.25), each.Cost)
}

func TestADifferenceIsNoiseUntilEnoughCasesShowIt(t *testing.T) {
	for other, isNoise := range map[string]bool{
		"pppppppp": true, "fffffppp": true, "ffffffpp": false, "fffffvvv": true, "ffffffff": false,
	} {
		scores := runOf("pppppppp", other).Scores()
		assert.True(t, scores[0].Leads)
		assert.Equal(t, isNoise, scores[1].WithinNoise, other)
	}
}

func TestAnEstimateGoesByEarlierRuns(t *testing.T) {
	run := runOf("", "", "")
	run.Changes = []eval.Change{{Commit: "a"}, {Commit: "b"}, {Commit: "c", Rejection: eval.Flaky}}
	prices := map[string]*task.Price{"0": {}, "1": {Output: 80 * task.Dollar}}
	estimate := run.Estimate([]eval.Run{runOf("pf")}, func(model string) *task.Price { return prices[model] })
	assert.Equal(t, eval.Estimate{Attempts: 6, Cost: 4 * task.Dollar, Assumed: 1, Unpriced: 1}, estimate)
}

func TestPackageNamesComeFromManifestsAsPeopleSaveThem(t *testing.T) {
	files := fstest.MapFS{}
	for name, content := range map[string]string{
		"go.mod":                      "\ufeffmodule example.test/acme/till/v2\r\n",
		"packages/ui/package.json":    `{"name": "@acme/buttons"}`,
		"node_modules/x/package.json": `{"name": "left-pad"}`,
		"py/pyproject.toml":           "[tool.x]\r\nname = 'no'\r\n[project]\r\nname = \"acme_till\"\r\n",
		"java/pom.xml":                "\n<parent><artifactId>no</artifactId></parent><artifactId>jtill</artifactId>",
	} {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	assert.ElementsMatch(t, []string{"till", "buttons", "acme_till", "jtill"}, eval.PackageNames(files))
}
