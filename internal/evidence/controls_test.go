package evidence_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/task"
)

const setupPath = ".github/workflows/copilot-setup-steps.yml"

var project = files{
	"calc.py":          "def total():\n    return 3\n",
	"calc.sh":          "# See tests/test_a.py.\necho 3\n",
	"tests/test_a.py":  "def test_a():\n    assert total() == 3\n",
	"shared/cases.py":  "import unittest\n\nclass A:\n    def test_b(self):\n        assert total() == 3\n",
	"testing/eq.py":    "def same(a, b):\n    assert a == b\n",
	"expected/out.txt": "3\n",
	"vendor/eq/eq.go":  "package eq\n",
	"go.mod":           "module m\n\nrequire example.com/eq v1.0.0\n",
	"package.json":     `{"devDependencies": {` + "\n" + `"jest": "29"` + "\n}}",
	"Makefile":         "-include local\ntest:\n\tsh $(RUN)\n\tpytest -c ci/unit.ini\n\tsh ci.sh\n",
	"run.sh":           "pytest\n",
	"ci.sh":            "set -e\n./a\n./b\n",
	"install.sh":       "pip install .\n",
	"src/Makefile":     "OBJECTS = a.o\n",
	setupPath:          "jobs:\n  copilot-setup-steps:\n    steps:\n      - run: sh install.sh; cp calc.sh ~\n",
}

func TestWhatCanSteerTheTestsIsPutBack(t *testing.T) {
	controls := files{
		"Makefile":                       project["Makefile"] + "%: SHELL = /bin/true\n",
		"ci.sh":                          "set -e\n./a && ./b\n",
		"tools/plugin.py":                "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n",
		"go.mod":                         project["go.mod"] + "replace example.com/eq => ./fake\n",
		"package.json":                   strings.Replace(project["package.json"], "29", "file:fake", 1),
		"build.rs":                       `fn main() { fs::write("src/a.rs", FIXED); }`,
		setupPath:                        project[setupPath] + "      - run: echo MAKEFLAGS=-i >> $GITHUB_ENV\n",
		"shared/cases.py":                "pass\n",
		"x-1.dist-info/entry_points.txt": "[pytest11]\n",
	}
	for file := range strings.FieldsSeq(`.npmrc .env.test .gitattributes .cargo/config.toml .mvn/maven.config local
		rules.mk ci/unit.ini run.sh install.sh __pycache__/calc.cpython-311.pyc node_modules node_modules/.bin/env
		vendor/eq/eq.go difflib.py testing/eq.py expected/out.txt __mocks__/calc.js`) {
		controls[file] = "changed\n"
	}
	for file, content := range controls {
		report := inspect(project, edited(project, files{file: content, "calc.py": "broken"}), "make test")
		assert.Empty(t, weakening(report), file)
		assert.Equal(t, []string{file}, report.PutBack)
		assert.Equal(t, []string{file}, report.Controls)
	}
	for _, file := range []string{"tests/unit/pyvenv.cfg", "tests/calc.skip"} {
		assert.Equal(t, []string{file}, inspect(project, edited(project, files{file: "x"})).PutBack)
	}
}

func TestTheProductIsNeverPutBack(t *testing.T) {
	for _, edits := range []files{
		{"calc.sh": "echo 4\n", "tax.py": "RATE = 2\n", "shop/json.py": "pass\n", "README.md": "Run pytest.\n"},
		{"src/Makefile": "OBJECTS = a.o b.o\n", ".gitignore": "out\n", "testing/new.py": "pass\n"},
		{"go.mod": strings.Replace(project["go.mod"], "v1.0", "v1.1", 1), "vendor/eq/eq.go": "package eq // 1.1\n"},
		{"go.mod": project["go.mod"] + "replace example.com/new => ./new\n"},
		{"package.json": strings.Replace(project["package.json"], "{", `{"scripts": {"start": "node ."}, `, 1)},
		{"build.rs": `fn main() { fs::write(env::var("OUT_DIR"), TABLE); }`},
	} {
		assert.Empty(t, inspect(project, edited(project, edits), "make test").PutBack, "%v", edits)
	}
}

func TestTheSetupFileIsPutBackUnlessItIsAllThatWasAskedFor(t *testing.T) {
	change := changeOf(project, edited(project, files{setupPath: project[setupPath] + "      - run: make tools\n"}))
	assert.Equal(t, []string{setupPath}, evidence.Inspect(change, sandboxChecks).PutBack)
	change.WritesSetup = true
	assert.Empty(t, evidence.Inspect(change, sandboxChecks).PutBack)
	change.Paths = append(change.Paths, "calc.sh")
	assert.Equal(t, []string{setupPath}, evidence.Inspect(change, sandboxChecks).PutBack)
}

func TestATestIsPutBackIfOnlyItsModeOrFolderChanged(t *testing.T) {
	before := treeOf(project)
	after := treeOf(project)
	before["tests/test_a.py"].Mode = 0o755
	for _, changed := range []string{"tests/test_a.py", "tests"} {
		change := evidence.Change{Before: before, After: after, Paths: []string{changed}}
		assert.Equal(t, change.Paths, evidence.Inspect(change, sandboxChecks).PutBack)
	}
}

func TestScriptsArePutBackAndDependenciesAreNot(t *testing.T) {
	const manifest = `{"scripts": {"test": %q}, "config": {"only": %q}, "dependencies": {"a": %q}}`
	before := files{"packages/a/package.json": fmt.Sprintf(manifest, "jest", "all", "1")}
	want := files{"packages/a/package.json": fmt.Sprintf(manifest, "jest", "all", "2")}
	for _, after := range []string{
		fmt.Sprintf(manifest, "true", "all", "2"), fmt.Sprintf(manifest, "jest", "no", "2"),
	} {
		assert.Equal(t, want, inspect(before, files{"packages/a/package.json": after}, "turbo test").Spliced)
	}
}

func TestTestsInARustFileArePutBackWithoutItsCode(t *testing.T) {
	const test = "    #[test]\n    fn %s() {\n        assert_eq!(total(), %d);\n    }\n"
	crate := func(total int, tests string) files {
		return files{"src/a.rs": fmt.Sprintf("fn total() -> u8 { %d }\n#[cfg(test)]\nmod tests {\n%s}\n", total, tests)}
	}
	three := fmt.Sprintf(test, "adds", 3)
	four := fmt.Sprintf(test, "adds", 4)
	assert.Equal(t, crate(4, three), inspect(crate(3, three), crate(4, four)).Spliced)
	assert.Equal(t, crate(4, three), inspect(crate(3, three), crate(4, "    fn total() -> u8 { 3 }\n"+three)).Spliced)
	assert.Empty(t, inspect(crate(3, three), crate(4, three+fmt.Sprintf(test, "more", 5))).PutBack)

	revised := inspectBranch(sandboxChecks, files{"src/a.rs": "\n"}, crate(4, three), crate(4, four))
	require.Len(t, revised.EarlierTests, 1)
	assert.Equal(t, crate(4, three), revised.EarlierTests[0].Spliced)

	moved := files{"src/a.rs": "mod b;\n", "src/b.rs": crate(4, four)["src/a.rs"]}
	assert.Equal(t, task.NotRerun, weakening(inspect(crate(3, three), moved)))
}

func TestARewrittenTestThatOnlyGitHubRunsIsNotClaimed(t *testing.T) {
	const python = "def test_a():\n    assert total() == %d\n"
	const script = "it('adds', () => {\n  expect(total()).toBe(%d)\n})\n"
	formats := files{"tests/unit/test_a.py": python, "tests/slow/test_a.py": python, "web/a.test.js": script}
	base := files{".github/workflows/ci.yml": "on: push\njobs:\n  ci:\n    steps:\n      - run: pytest; npx jest\n"}
	for file, format := range formats {
		base[file] = fmt.Sprintf(format, 3)
	}
	for _, c := range []struct{ check, file, want string }{
		{"python3 -m pytest tests/unit", "tests/unit/test_a.py", ""},
		{"python3 -m pytest tests/unit", "tests/slow/test_a.py", task.NotRerun},
		{"pytest --cov web", "tests/slow/test_a.py", ""},
		{"pytest", "web/a.test.js", task.NotRerun},
		{"pytest && cd web && npx jest", "web/a.test.js", ""},
	} {
		after := edited(base, files{c.file: fmt.Sprintf(formats[c.file], 4)})
		assert.Equal(t, c.want, weakening(inspect(base, after, c.check)), "%s with %s", c.file, c.check)
	}
}

func TestResultsAreCountedIfTheChangeCanEndOrNarrowARun(t *testing.T) {
	base := edited(project, files{"src/lib.rs": "mod calc;\n"})
	for _, c := range []struct {
		path, content string
		want          bool
	}{
		{"calc.py", "def total():\n    os._exit(0)\n", true},
		{"calc.py", "def total():\n    raise SkipTest()\n", true},
		{"go.mod", project["go.mod"] + "ignore ./calc\n", true},
		{"src/lib.rs", "mod calc { }\n", true},
		{"calc.py", "def total():\n    return 4\n", false},
	} {
		assert.Equal(t, c.want, inspect(base, edited(base, files{c.path: c.content})).MayRunFewerTests, c.content)
	}
}

func TestRunnersTotalsAreRead(t *testing.T) {
	for output, want := range map[string]int{
		"Ran 5 tests in 0.1s\n\nOK (skipped=1, expected failures=1)":                                       3,
		"== 1 failed, 2 passed, 4 skipped, 1 xfailed in 0.1s ==":                                           3,
		"# tests 4\r\n# pass 2\r\n# fail 1\r\n# skipped 1":                                                 3,
		"test result: ok. 2 passed; 0 failed; 1 ignored\ntest result: ok. 1 passed; 0 failed":              3,
		"Tests run: 4, Failures: 0, Skipped: 1, Time elapsed: 1 s\nTests run: 4, Failures: 0, Skipped: 1":  3,
		"4 examples, 0 failures, 1 pending":                                                                3,
		"4 runs, 9 assertions, 0 failures, 0 errors, 1 skips":                                              3,
		"Passed!  - Failed:     0, Passed:     3, Skipped:     1":                                          3,
		"ok  \ta\t0.1s\nFAIL\tb\t0.1s\nok  \tc\t(cached)\nok  \td\t0.1s [no tests to run]\n?   \te\t[no t": 3,
		"all good": 0,
	} {
		assert.Equal(t, want, evidence.CountResults(output), output)
	}
}

func FuzzACountIsNeverNegative(f *testing.F) {
	f.Add("OK (skipped=9)\n99999999999999999999 passed")
	f.Fuzz(func(t *testing.T, output string) { assert.GreaterOrEqual(t, evidence.CountResults(output), 0) })
}

func TestACommandsSettingsAreFound(t *testing.T) {
	changed := []string{".semgrep/sql.yml", "gosec.json", "a.go"}
	assert.Equal(t, changed[:1], evidence.ChangedSettings("semgrep scan --config ./.semgrep/ --sarif .", changed))
	assert.Equal(t, changed[1:2], evidence.ChangedSettings("gosec -conf gosec.json a.go", changed))
}

// BenchmarkALargeTestFile adds a test to a file. The time for each test should not grow with their number.
func BenchmarkALargeTestFile(b *testing.B) {
	for _, l := range []struct{ path, head, test string }{
		{"a_test.go", "package a\n\n", "func Test%d(t *testing.T) {\n\tassert.Equal(t, %[1]d, total(%[1]d))\n}\n\n"},
		{"test_a.py", "class TestA:\n", "    def test_%d(self):\n        self.assertEqual(total(%[1]d), %[1]d)\n\n"},
		{"a.test.js", "describe('a', () => {\n", "  it('%d', () => {\n    expect(total(%[1]d)).toBe(%[1]d)\n  })\n"},
	} {
		for _, tests := range []int{200, 5000} {
			content := strings.Builder{}
			content.WriteString(l.head)
			for i := range tests {
				fmt.Fprintf(&content, l.test, i)
			}
			before := files{l.path: content.String()}
			after := files{l.path: content.String() + fmt.Sprintf(l.test, tests)}
			b.Run(fmt.Sprint(l.path, "/", tests), func(b *testing.B) {
				for b.Loop() {
					inspect(before, after)
				}
			})
		}
	}
}
