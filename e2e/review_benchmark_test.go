package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

// realProject is a folder that scripts/bench-projects makes.
type realProject struct {
	name, check string
	// edit adds a function and its test. A number replaces NUMBER, so that no cache has seen the code.
	edit string
}

var realProjects = []realProject{
	// The skipped test fails for root.
	{"cobra", "go test -skip TestFailGenFishCompletionFile ./...", `
		echo 'func Answer() int { return NUMBER }' >> cobra.go
		echo 'func TestAnswer(t *testing.T) { if Answer() != NUMBER { t.Fail() } }' >> cobra_test.go`},
	{"minimist", "node_modules/.bin/tape 'test/*.js'", `echo 'module.exports.answer = () => NUMBER;' >> index.js
		echo "test('answer', (t) => { t.equal(parse.answer(), NUMBER); t.end(); });" >> test/parse.js`},
	{"idna", "python3 -m unittest", `printf '\n\ndef answer():\n    return NUMBER\n' >> idna/core.py
		printf '\n\nclass AnswerTests(unittest.TestCase):\n    def test_answer(self):\n' >> tests/test_idna.py
		echo '        self.assertEqual(idna.core.answer(), NUMBER)' >> tests/test_idna.py`},
}

// BenchmarkReview compares the time from the agent's last word to review with one warm run of the checks outside
// Handoff. docs/performance.md has the method.
func BenchmarkReview(b *testing.B) {
	folder := os.Getenv("BENCH_PROJECTS")
	if folder == "" {
		b.Skip("BENCH_PROJECTS is not set")
	}
	for _, project := range realProjects {
		b.Run(project.name, func(b *testing.B) {
			origin := gittest.New(b, map[string]string{".gitignore": "__pycache__\n"})
			runScript(b, origin.Dir, `cp -R "$1/." .`, filepath.Join(folder, project.name))
			origin.Git("add", "--force", ".")
			origin.Commit(nil)
			clone := b.TempDir()
			origin.Git("clone", "--quiet", ".", clone)
			runScript(b, clone, project.check)

			w := newWorld(b, githubtest.RepoConfig{}).serve()
			w.addProject(project, origin.Dir)
			samples := map[string][]time.Duration{}
			for b.Loop() {
				edit := strings.ReplaceAll(project.edit, "NUMBER", strconv.FormatInt(time.Now().UnixMilli(), 10))
				runScript(b, clone, "git checkout --quiet . && "+edit)
				samples["warm-run"] = append(samples["warm-run"], runScript(b, clone, project.check))
				toReview, toEvidence := w.timeReview(edit)
				samples["to-review"] = append(samples["to-review"], toReview)
				samples["to-evidence"] = append(samples["to-evidence"], toEvidence)
			}
			medians := reportMedians(b, samples)
			report(b, map[string]float64{"of-target": medians["to-review"] / (1.2*medians["warm-run"] + 1000)})
		})
	}
}

// runScript runs a script that must succeed, and returns how long it took.
func runScript(b *testing.B, dir, script string, args ...string) time.Duration {
	cmd := exec.CommandContext(b.Context(), "bash", append([]string{"-ec", script, "bash"}, args...)...)
	cmd.Dir = dir
	started := time.Now()
	output, err := cmd.CombinedOutput()
	require.NoError(b, err, string(output))
	return time.Since(started)
}

// addProject adds a repository with the second opinion off, and waits for its baseline and its warm caches.
func (w *world) addProject(project realProject, origin string) {
	w.must(http.MethodPost, "/api/repos", object{
		"name":          "bench/real",
		"git_url":       origin,
		"checks":        []object{{"name": "tests", "run": project.check}},
		"enabled_tools": object{task.SecondOpinion: false},
	}, nil)
	var baseline apiTask
	w.must(http.MethodPost, "/api/repos/bench/real/environment/baseline", nil, &baseline)
	require.Equal(w.t, "The checks pass on main.", w.waitIdle(baseline.ID, "closed").Reason)
	w.eventually("warm caches", func() bool { return strings.Contains(w.server.log(), "warmed the caches") })
}

// timeReview runs a task, and returns the times from the agent's last word to review, and to the end of the evidence.
func (w *world) timeReview(edit string) (toReview, toEvidence time.Duration) {
	prompt := fmt.Sprintf("Add an answer at %d.", time.Now().UnixNano())
	w.model.Script(prompt, Bash(edit), Say("Done."))
	id := w.submitTo("bench/real", object{"prompt": prompt})
	done := w.waitIdle(id, "in_review")
	gathered := time.Now()
	require.True(w.t, done.Evidence.Verified, "%+v", w.evidence(id))
	require.Equal(w.t, task.FailOnBase, w.evidence(id).NewTests.Outcome)

	var log struct{ Events []event.Event }
	w.must(http.MethodGet, "/api/agents/tasks/"+id+"/events", nil, &log)
	var lastWord time.Time
	for _, e := range log.Events {
		event.On(e, func(event.AssistantMessage) { lastWord = e.Timestamp })
		event.On(e, func(event.PhaseChanged) { toReview = e.Timestamp.Sub(lastWord) })
	}
	w.act(id, "close", nil)
	return toReview, gathered.Sub(lastWord)
}
