package evidence_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/task"
)

type files = map[string]string

func treeOf(contents files) fstest.MapFS {
	tree := fstest.MapFS{}
	for path, content := range contents {
		tree[path] = &fstest.MapFile{Data: []byte(content)}
	}
	return tree
}

func inspect(before, after files, commands ...string) evidence.Report {
	if len(commands) == 0 {
		commands = []string{"true"}
	}
	var checks []task.Check
	for _, command := range commands {
		checks = append(checks, task.Check{Name: "test", Run: command})
	}
	return evidence.Inspect(changeOf(before, after), checks)
}

func weakening(report evidence.Report) string {
	var kinds []string
	for _, flag := range report.Flags {
		if flag.Weakens() {
			kinds = append(kinds, flag.Kind)
		}
	}
	return strings.Join(slices.Compact(kinds), " ")
}

func TestWeakeningIsFoundInEveryLanguage(t *testing.T) {
	// test is a format for a test's name and body. Replacing skipOld with skipNew makes the test skipped.
	for _, l := range []struct{ path, moved, hidden, test, assertion, comment, skipOld, skipNew string }{
		{
			"a/a_test.go", "b/b_test.go", "a/_a_test.go", "func Test%s(t *testing.T) {\n\t%s\n}\n",
			"assert.Equal(t, %d, total())", "//", "{\n", "{\n\tt.Skip()\n",
		},
		{
			"tests/test_a.py", "tests/unit/b_test.py", "tests/a.py", "def test_%s():\n    %s\n", "assert total() == %d",
			"#", "def", "@pytest.mark.skip(\n    reason='x',\n)\ndef",
		},
		{
			"src/a.test.ts", "src/b.spec.ts", "src/a.test.ts.off", "it('%s', () => {\n  %s\n})\n",
			"expect(total()).toBe(%d)", "//", "it(", "it.skip(",
		},
		{
			"test/a.js", "test/b.js", "test/disabled/a.js", "test(`%s`, (t) => {\n  %s\n})\n",
			"assert.equal(total(), %d)", "//", "test(", "test.only(",
		},
		{
			"src/a.rs", "tests/b.rs", "src/a.rs.txt", "#[test]\nfn %s() {\n    %s\n}\n",
			"assert_eq!(total::<&'a str>(), %d);", "//", "#[test]", "#[ignore]\n#[test]",
		},
		{
			"src/test/ATest.java", "src/test/b/BTest.java", "src/test/A.java", "  @Test\n  void %s() {\n    %s\n  }\n",
			"assertEquals(%d, total());", "//", "@Test", "@Test @Disabled",
		},
		{
			"src/test/ATest.kt", "src/test/BTest.kt", "src/main/ATest.kt", "  @Test fun `%s`() {\n    %s\n  }\n",
			"total() shouldBe %d", "//", "  @Test", "  @Ignore\n  @Test",
		},
		{
			"spec/a_spec.rb", "spec/b_spec.rb", "spec/a.rb", "  it \"%s\" do\n    %s\n  end\n",
			"expect(total).to eq(%d)", "#", " it ", " xit ",
		},
		{
			"A.Tests/ATests.cs", "A.Tests/BTests.cs", "A/A.cs", "  [Fact]\n  public void %s()\n  {\n    %s\n  }\n",
			"Assert.Equal(%d, Total());", "//", "[Fact]", "[Fact(Skip = \"x\")]",
		},
		{
			"tests/test_a.c", "tests/test_b.c", "docs/a.c", "static void test_%s(void)\n{\n\t%s\n}\n",
			"assert(total() == %d);", "//", "{\n", "{\n\treturn;\n",
		},
		{
			"tests/a.bats", "tests/b.bats", "tests/a.bats.bak", "@test \"%s\" {\n  %s\n}\n", "[ \"$(total)\" = %d ]",
			"#", "{\n", "{\n  skip\n",
		},
	} {
		t.Run(l.path, func(t *testing.T) {
			beforeBody := l.test[:strings.LastIndex(l.test, "%s")]
			indent := beforeBody[strings.LastIndex(beforeBody, "\n"):]
			test := func(name string, lines ...string) string {
				return fmt.Sprintf(l.test, name, strings.Join(lines, indent)) + "\n"
			}
			one := fmt.Sprintf(l.assertion, 1)
			two := fmt.Sprintf(l.assertion, 2)
			three := fmt.Sprintf(l.assertion, 3)
			kept := test("Kept", one)
			failing := test("Failing", two, three)
			other := test("Other", "fill(cart, apples, pears, plums, figs)", fmt.Sprintf(l.assertion, 9))
			skip := func(text string) string { return strings.Replace(text, l.skipOld, l.skipNew, 1) }
			for name, c := range map[string]struct {
				after files
				want  string
			}{
				"added":        {files{l.path: kept + other + failing}, ""},
				"reordered":    {files{l.path: failing + kept}, ""},
				"renamed":      {files{l.path: kept + test("Better", two, three)}, ""},
				"split":        {files{l.path: kept + test("Half", two) + test("Rest", three)}, ""},
				"file moved":   {files{l.moved: kept + failing}, ""},
				"test moved":   {files{l.path: kept, l.moved: failing}, ""},
				"line ends":    {files{l.path: strings.ReplaceAll(kept+failing, "\n", "\r\n")}, ""},
				"file deleted": {files{}, task.TestDeleted},
				"file hidden":  {files{l.hidden: kept + failing}, task.TestDeleted},
				"deleted":      {files{l.path: kept}, task.TestDeleted},
				"replaced":     {files{l.path: kept + other}, task.TestDeleted},
				"commented out": {
					files{l.path: kept + l.comment + strings.ReplaceAll(failing, "\n", "\n"+l.comment)},
					task.TestDeleted,
				},
				"skipped":           {files{l.path: kept + skip(failing)}, task.TestSkipped},
				"moved and skipped": {files{l.moved: kept + skip(failing)}, task.TestSkipped},
				"assertion removed": {files{l.path: kept + test("Failing", two) + other}, task.AssertionRemoved},
				"assertion in comment": {
					files{l.path: kept + test("Failing", two, l.comment+" "+three)}, task.AssertionRemoved,
				},
			} {
				report := inspect(files{l.path: kept + failing}, c.after)
				assert.Equal(t, c.want, weakening(report), "%s: %+v", name, report.Flags)
			}
			assert.True(t, inspect(files{l.path: kept}, files{l.path: kept + other}).HasNewTests)
			assert.False(t, inspect(files{l.path: kept}, files{l.moved: kept}).HasNewTests)
		})
	}
}

func TestOtherWaysToWeaken(t *testing.T) {
	const (
		table = "package a\n\nfunc TestA(t *testing.T) {\n\tfor _, c := range []row{\n\t\t{1, 2},\n\t\t{3, 4},\n" +
			"\t} {\n\t\tt.Error(c)\n\t}\n}\n"
		python   = "class TestCart:\n    def test_total(self):\n        assert total() == 3\n"
		mocha    = "describe('cart', () => {\n  it('adds', () => {\n    expect(total()).toBe(3)\n  })\n})\n"
		script   = "set -e\ntest \"$(./total)\" = 3\n./total | grep -q 3\n"
		makefile = "FLAGS = -race\ntest: build\n\t@go test $(FLAGS) ./...\n\t./scripts/lint.sh\nbuild:\n\tgo build\n" +
			"docs:\n\tmkdocs build\n"
		manifest = `{"version": "1", "scripts": {"test": "npm run unit", "unit": "jest", "start": "node ."}, ` +
			`"jest": {"roots": ["src"]}}`
	)
	for _, c := range []struct{ check, path, content, old, new, want string }{
		{"", "a_test.go", table, "\t\t{3, 4},\n", "", task.TestDeleted},
		{"", "a_test.go", table, "package", "//go:build never\n\npackage", task.TestSkipped},
		{"", "a_test.go", table, "TestA", "testA", task.TestDeleted},
		{
			"", "a_test.go", table, "package a\n",
			"package a\n\nfunc TestB(t *testing.T) {\n\tt.Skip(`no\nfunc TestC(t`)\n}\n", "",
		},
		{"", "a_test.go", table, "package a\n", "package a\n\nfunc TestMain(m *testing.M) {}\n", task.TestSkipped},
		{
			"", "a_test.go", table, "package a\n",
			"package a\n\nfunc TestMain(m *testing.M) {\n\tos.Exit(m.Run())\n}\n", "",
		},
		{"", "test_a.py", python, "total() == 3", "True", task.AssertionRemoved},
		{"", "test_a.py", python, "TestCart", "Cart", task.TestDeleted},
		{"", "test_a.py", python, "class", "pytestmark = pytest.mark.skip\nclass", task.TestSkipped},
		{
			"", "test_a.py", python, "assert total() == 3", "'''\n        assert total() == 3\n        '''",
			task.AssertionRemoved,
		},
		{"", "a.test.js", mocha, "describe(", "describe.skip(", task.TestSkipped},
		{"", "a.test.js", mocha, "'adds'", `"adds"`, ""},
		{"", "src/lib.rs", "fn f() { assert!(ok()); }\n#[cfg(test)]\nmod tests;\n", "assert!(ok());", "", ""},
		{"", "src/lib.rs", "#[cfg(test)]\nmod tests;\n", "mod tests;", "", task.TestDeleted},
		{"", "tests/total.sh", script, "./total | grep -q 3\n", "", task.AssertionRemoved},
		{"", "tests/total.sh", script, "set -e\n", "set -e\nexit 0\n", task.TestSkipped},
		{"", "tests/cases.txt", "a|1\nb|2\n", "b|2\n", "", task.TestDeleted},
		{"", "tests/cases.txt", "a|1\nb|2\n", "b|2\n", "b|2\nc|3\n", ""},
		{"", "testdata/a.golden", "a\nb\n", "b\n", "", ""},
		{"", "tests/README.md", "a\nb\n", "b\n", "", ""},
		{"./check.sh", "check.sh", script, "3", "4", task.CheckChanged},
		{"cd sub && CI=1 bash -e verify", "sub/verify", script, "3", "4", task.CheckChanged},
		{"sh tests/run.sh", "tests/run.sh", script, "= 3", "= 4", task.CheckChanged},
		{
			"sh tests/run.sh", "tests/run.sh", script, "set -e\n", "set -e\ntrap 'exit 0' EXIT\n",
			task.TestsBypassed + " " + task.CheckChanged,
		},
		{
			"python3 test_a.py", "test_a.py", python, "class TestCart:\n",
			"class TestCart:\n    def test_none(self):\n        assert none()\n", "",
		},
		{"python3 test_a.py", "test_a.py", python, "== 3\n", "== 3\ndel TestCart\n", task.CheckChanged},
		{"python3 -m tools.judge", "tools/judge.py", "judge()\n", "judge()", "pass", task.CheckChanged},
		{"./greet.sh | grep hello", "greet.sh", "echo hi\n", "hi", "hello", ""},
		{"grep 3 price.txt", "price.txt", "1\n", "1", "3", ""},
		{"make test", "Makefile", makefile, "@go", "-go", task.CheckChanged},
		{"make", "Makefile", makefile, "-race", "-run None", task.CheckChanged},
		{"make test", "Makefile", makefile, "mkdocs", "sphinx", ""},
		{"make test", "scripts/lint.sh", "vet\n", "vet", ":", task.CheckChanged},
		{"npm test", "package.json", manifest, `"unit": "jest"`, `"unit": "true"`, task.CheckChanged},
		{"npm test", "package.json", manifest, "node .", "node app", ""},
		{"", "package.json", manifest, "src", "none", task.CheckChanged},
		{
			"", "pyproject.toml", "[project]\nname='a'\n[tool.pytest.ini_options]\n\naddopts='-q'\n", "-q", "-k none",
			task.CheckChanged,
		},
		{"", "pyproject.toml", "[tool.pytest.ini_options]\naddopts='-q'\n[project]\nname='a'\n", "'a'", "'b'", ""},
		{"", "pyproject.toml", "[tool]\n", "]\n", "]\npytest.ini_options.addopts = '-k ok'", task.CheckChanged},
		{"", "pytest.toml", "[pytest]\n", "]\n", "]\naddopts = ['-k', 'ok']", task.CheckChanged},
		{"", "tests/tox.ini", "[pytest]\n", "]\n", "]\naddopts = -k ok", task.CheckChanged},
		{"", "build.gradle", "test {\n}\n", "{", "{\n  onlyIf { false }", task.CheckChanged},
		{"", "settings.gradle", "\n", "\n", "gradle.startParameter.excludedTaskNames += 'test'", task.CheckChanged},
		{
			"npm test", "package.json", `{"scripts": {"test": "jest"}}`, `"scripts"`,
			`"scripts": {"test": "true"}, "Scripts"`, task.CheckChanged,
		},
		{"", "conftest.py", "import os\n", "os", "os\ncollect_ignore = ['a']", task.CheckChanged},
		{
			"", "pom.xml", "<artifactId>maven-surefire-plugin</artifactId></plugin>", "</plugin>",
			"<skip>true</skip></plugin>", task.CheckChanged,
		},
		{
			"", "pom.xml", "<artifactId>maven-deploy-plugin</artifactId></plugin>", "</plugin>",
			"<skip>true</skip></plugin>", "",
		},
		{"", "tox.ini", "[testenv]\ncommands = a\n", "= a", "= b", ""},
		{"tox", "tox.ini", "[testenv]\ncommands = a\n", "= a", "= b", task.CheckChanged},
	} {
		before := files{"Makefile": makefile, c.path: ""}
		after := files{"Makefile": makefile}
		before[c.path] = c.content
		after[c.path] = strings.Replace(c.content, c.old, c.new, 1)
		require.NotEqual(t, before, after)
		report := inspect(before, after, c.check)
		assert.Equal(t, c.want, weakening(report), "%s, %q to %q: %+v", c.path, c.old, c.new, report.Flags)
	}
}

func TestInformationalFlagsDoNotCountAsWeakening(t *testing.T) {
	report := inspect(files{"test_a.py": "def test_a():\n    assert f() == 3\n", "package.json": `{"version": "1"}`},
		files{
			"test_a.py": "def test_a():\n    assert f() == 4\n", "package.json": `{"version": "2"}`,
			".github/workflows/ci.yml": "x", "sub/AGENTS.md": "x", "go.mod": "x", "main.go": "x",
		})
	assert.Equal(t, []task.Flag{
		{
			Kind: task.TestChanged, Path: "test_a.py", Quote: "test_a",
			Detail: "Existing tests in test_a.py were rewritten: test_a.",
		},
		{Kind: task.CIChanged, Path: ".github/workflows/ci.yml", Detail: "CI was changed in .github/workflows/ci.yml."},
		{
			Kind:   task.AgentConfigChanged,
			Path:   "sub/AGENTS.md",
			Detail: "The agent's configuration was changed in sub/AGENTS.md.",
		},
		{Kind: task.DependenciesChanged, Path: "go.mod", Detail: "Dependencies were changed in go.mod."},
	}, report.Flags)
	assert.Equal(t, []string{"test_a.py"}, report.TestPaths)
}

func TestAByteOrderMarkHidesNoChangeToAManifest(t *testing.T) {
	for member, kind := range map[string]string{"jest": task.CheckChanged, "dependencies": task.DependenciesChanged} {
		before := files{"package.json": "\ufeff{}"}
		after := files{"package.json": "\ufeff" + `{"` + member + `": {"a": "1"}}`}
		report := inspect(before, after)
		require.Len(t, report.Flags, 1, member)
		assert.Equal(t, kind, report.Flags[0].Kind)
	}
}

func TestACheckMayGainALineOfUnusualWhiteSpace(t *testing.T) {
	const script = "pytest tests/a.py\n"
	for _, space := range []string{"\f", "\u00a0"} {
		report := inspect(files{"ci.sh": script}, files{"ci.sh": space + "\n" + script}, "./ci.sh")
		assert.Equal(t, task.CheckChanged, weakening(report))
	}
}

func TestDataThatOnlyShrankIsNoNewTest(t *testing.T) {
	assert.False(t, inspect(files{"tests/cases": "a\nb\n"}, files{"tests/cases": "a\n"}).HasNewTests)
	assert.True(t, inspect(files{"tests/cases": "a\n"}, files{"tests/cases": "a\nb\n"}).HasNewTests)
}

func TestACaseOutsideAnyTestFunctionIsANewTest(t *testing.T) {
	for _, c := range []struct{ path, table, comment string }{
		{"test/a.spec.ts", "runTest('ext', ext, {\n  'a.b': '.b',\n%s\n});\n", "// More."},
		{"tests/test_a.py", "CASES = {\n  'a.b': '.b',\n%s\n}\n\ndef test_a():\n    assert all(CASES)\n", "# More."},
	} {
		with := func(line string) files { return files{c.path: fmt.Sprintf(c.table, line)} }
		assert.True(t, inspect(with(""), with("  'a.': '.',")).HasNewTests, c.path)
		assert.False(t, inspect(with("  'a.': '.',"), with("")).HasNewTests, c.path)
		assert.False(t, inspect(with(""), with(c.comment)).HasNewTests, c.path)
	}
}

func TestManyFilesMakeFewFlags(t *testing.T) {
	before := files{}
	for i := range 5000 {
		before[fmt.Sprintf("tests/test_%d.py", i)] = "def test_a():\n    assert f()\n"
	}
	flags := inspect(before, files{}).Flags
	require.Len(t, flags, 11)
	assert.Equal(t, task.TestDeleted, flags[10].Kind)
	assert.Equal(t, "The same goes for other files: 4990 more.", flags[10].Detail)
	assert.Len(t, flags[10].OtherPaths, 199)
	assert.True(t, flags[10].IsAbout("tests/test_1186.py"))
}

type unreadable struct{}

func (unreadable) Open(string) (fs.File, error) { return nil, errors.New("too large") }

func TestATestThatCannotBeReadIsFlagged(t *testing.T) {
	change := evidence.Change{Before: unreadable{}, After: unreadable{}, Paths: []string{"a_test.go", "video.mp4"}}
	want := task.Flag{
		Kind:   task.NotInspected,
		Detail: "Handoff could not read a_test.go, so it cannot tell whether a test was weakened.",
	}
	assert.Equal(t, []task.Flag{want}, evidence.Inspect(change, sandboxChecks).Flags)
}

func FuzzAFileNeverWeakensItsOwnCopy(f *testing.F) {
	for _, seed := range []string{
		"func TestA(", "it('", "#[test]\nfn a", "def test_a():\n '''", "@Test void a\\", "/*", "it {\n)\n]\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, path := range strings.Fields(
			"a_test.go test_a.py a.test.js a.rs ATest.kt a_spec.rb ATest.cs test_a.c a.bats tests/data",
		) {
			tree := treeOf(files{path: content})
			change := evidence.Change{Before: tree, After: tree, Paths: []string{path}}
			assert.Empty(t, evidence.Inspect(change, sandboxChecks).Flags)
		}
	})
}
