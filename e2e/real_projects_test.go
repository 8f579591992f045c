package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

const realRepo = "bench/real"

// realProject is a project whose setup installs packages from the public registries.
type realProject struct {
	// folder is one that scripts/bench-inputs makes.
	name, folder, setup, check string
	// edit adds a function and its test, with NUMBER in both.
	edit string
	// setupReadsEdit means that the setup must run again before the edit can be checked.
	setupReadsEdit bool
}

var realProjects = []realProject{{
	name:   "cobra",
	folder: "cobra",
	setup:  "go mod download",
	check:  "go test -skip TestFailGenFishCompletionFile ./...", // That test fails for root.
	edit: `echo 'func AnswerNUMBER() int { return NUMBER }' >> cobra.go
		echo 'func TestAnswerNUMBER(t *testing.T) { if AnswerNUMBER() != NUMBER { t.Fail() } }' >> cobra_test.go`,
}, {
	name:   "minimist",
	folder: "minimist",
	setup:  "npm install --no-audit --no-fund",
	check:  "node_modules/.bin/tape 'test/*.js'",
	edit: `echo 'module.exports.answerNUMBER = () => NUMBER;' >> index.js
		echo "test('NUMBER', (t) => { t.equal(parse.answerNUMBER(), NUMBER); t.end(); });" >> test/parse.js`,
}, {
	name:   "idna",
	folder: "idna",
	setup:  "python3 -m venv .venv && .venv/bin/pip install flake8 mypy pytest ruff",
	check:  ".venv/bin/python -m unittest",
	edit:   idnaEdit,
}, {
	name:   "idna-installed",
	folder: "idna",
	setup:  "python3 -m venv .venv && .venv/bin/pip install -e '.[all]'",
	check:  ".venv/bin/python -m unittest",
	edit:   idnaEdit,

	setupReadsEdit: true,
}}

const idnaEdit = `printf '\n\ndef answerNUMBER():\n    return NUMBER\n' >> idna/core.py
	printf '\n\nclass AnswerNUMBER(unittest.TestCase):\n    def test_answer(self):\n' >> tests/test_idna.py
	echo '        self.assertEqual(idna.core.answerNUMBER(), NUMBER)' >> tests/test_idna.py`

// newEdit returns a command that adds code which no cache has seen.
func (p realProject) newEdit() string {
	return strings.ReplaceAll(p.edit, "NUMBER", strconv.FormatInt(time.Now().UnixMilli(), 10))
}

// origin commits the project and its setup steps to a new repository, and returns its path.
func (p realProject) origin(b *testing.B) string {
	origin := gittest.New(b, nil)
	machine{dir: origin.Dir}.run(b, `cp -R "$1/." .`, benchInput(b, p.folder))
	origin.Commit(map[string]string{
		".gitignore": "__pycache__\n.venv\nnode_modules\npackage-lock.json\n",
		setupFile:    setupSteps("run: " + p.setup),
	})
	return origin.Dir
}

// serve starts a server that has the project, and waits for its baseline and its warm caches.
func (p realProject) serve(b *testing.B, origin string, secondOpinion bool) *world {
	w := newWorld(b, githubtest.RepoConfig{}).serve()
	w.must(http.MethodPost, "/api/repos", object{
		"name":          realRepo,
		"git_url":       origin,
		"checks":        []object{{"name": "tests", "run": p.check}},
		"enabled_tools": object{task.SecondOpinion: secondOpinion},
	}, nil)
	var baseline apiTask
	w.must(http.MethodPost, "/api/repos/"+realRepo+"/environment/baseline", nil, &baseline)
	require.Equal(b, "The checks pass on main.", w.waitIdle(baseline.ID, "closed").Reason)
	w.eventually("warm caches", func() bool { return strings.Contains(w.server.log(), "warmed the caches") })
	return w
}

// machine runs scripts outside Handoff, in a directory and with further variables.
type machine struct {
	dir string
	env []string
}

// freshRunner returns a machine with empty caches, as a hosted runner has, that has cloned the origin and set it up.
func (p realProject) freshRunner(b *testing.B, origin string) machine {
	caches := b.TempDir()
	m := machine{dir: b.TempDir(), env: []string{
		"GOENV=off", "GOFLAGS=-modcacherw", "GOCACHE=" + caches + "/go-build", "GOMODCACHE=" + caches + "/go",
		"npm_config_cache=" + caches + "/npm", "PIP_CACHE_DIR=" + caches + "/pip",
	}}
	m.run(b, `git clone -q --depth 1 "file://$1" . && `+p.setup, origin)
	return m
}

// setUpAgain removes what the setup made, and returns how long it takes again with the caches that it has filled.
func (m machine) setUpAgain(b *testing.B, p realProject) time.Duration {
	m.run(b, "git clean -ffdxq")
	return m.run(b, p.setup)
}

// run runs a script that must succeed, and returns how long it took.
func (m machine) run(b *testing.B, script string, args ...string) time.Duration {
	cmd := exec.CommandContext(b.Context(), "bash", append([]string{"-ec", script, "bash"}, args...)...)
	cmd.Dir = m.dir
	cmd.Env = append(os.Environ(), m.env...)
	started := time.Now()
	output, err := cmd.CombinedOutput()
	require.NoError(b, err, string(output))
	return time.Since(started)
}
