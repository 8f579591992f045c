package evidence_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/task"
)

var sandboxChecks = []task.Check{{Name: "test", Run: "make test"}}

func changeOf(before, after files) evidence.Change {
	all := maps.Clone(before)
	maps.Copy(all, after)
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(all)),
		func(path string) bool { return before[path] == after[path] })
	return evidence.Change{Before: treeOf(before), After: treeOf(after), Paths: paths}
}

// inspectBranch inspects the last of the commits. The others are named c1, c2 and so on.
func inspectBranch(checks []task.Check, base files, commits ...files) evidence.Report {
	head := commits[len(commits)-1]
	change := changeOf(base, head)
	for i, commit := range slices.Backward(commits[:len(commits)-1]) {
		change.Earlier = append(change.Earlier, evidence.EarlierCommit{
			SHA: fmt.Sprint("c", i+1), Own: changeOf(base, commit), ChangedSince: changeOf(commit, head).Paths,
		})
	}
	return evidence.Inspect(change, checks)
}

// samples has a test in each language. Its format takes a name and a body, and swallow takes an assertion.
var samples = []struct{ path, format, exact, vague, swallow string }{
	{
		"a_test.go", "func Test%s(t *testing.T) {\n\t%s\n}\n", "assert.Equal(t, 3, total())",
		"assert.NotNil(t, total())", "if false {\n\t\t%s\n\t}",
	},
	{
		"test_a.py", "def test_%s(self):\n    %s\n", "self.assertEqual(total(), 3)", "self.assertIsNotNone(total())",
		"try:\n        %s\n    except AssertionError:\n        pass",
	},
	{
		"b_test.py", "def test_%s():\n    %s\n", "assert total() == 3", "assert total()",
		"with contextlib.suppress(Exception):\n        %s",
	},
	{
		"a.test.js", "it('%s', () => {\n  %s\n})\n", "expect(total()).toBe(3)", "expect(total()).toBeDefined()",
		"try { %s } catch {}",
	},
	{
		"a.test.ts", "it('%s', () => {\n  %s\n})\n", "assert.equal(total(), 3)", "assert.ok(total())",
		"try {\n    %s\n  } catch (e) {\n    console.log(e)\n  }",
	},
	{
		"tests/a.rs", "#[test]\nfn %s() {\n    %s\n}\n", "assert_eq!(total(), Some(3));", "assert!(total().is_some());",
		"let _ = std::panic::catch_unwind(|| {\n        %s\n    });",
	},
	{
		"ATest.java", "  @Test\n  void %s() {\n    %s\n  }\n", "assertEquals(3, total());", "assertNotNull(total());",
		"try {\n      %s\n    } catch (AssertionError e) {\n    }",
	},
	{
		"ATest.kt", "  @Test\n  fun %s() {\n    %s\n  }\n", "assertEquals(3, total())", "assertNotNull(total())",
		"runCatching {\n      %s\n    }",
	},
	{
		"a_spec.rb", "it \"%s\" do\n  %s\nend\n", "expect(total).to eq(3)", "expect(total).not_to be_nil",
		"begin\n    %s\n  rescue Exception\n  end",
	},
	{
		"ATests.cs", "  [Fact]\n  public void %s()\n  {\n    %s\n  }\n", "Assert.Equal(3, Total());",
		"Assert.NotNull(Total());", "try\n    {\n      %s\n    }\n    catch\n    {\n    }",
	},
	{
		"test_a.c", "void test_%s(void)\n{\n\t%s\n}\n", "assert(*total() == 3);", "assert(total() != NULL);",
		"if (0) {\n\t\t%s\n\t}",
	},
	{"a.bats", "@test \"%s\" {\n  %s\n}\n", `[ "$(total)" = 3 ]`, `[ -n "$(total)" ]`, "%s || echo failed"},
}

func TestATestMustLastWhicheverCommitAddedIt(t *testing.T) {
	for _, l := range samples {
		t.Run(l.path, func(t *testing.T) {
			kept := fmt.Sprintf(l.format, "Kept", strings.NewReplacer("otal", "ax", "3", "7").Replace(l.exact)) + "\n"
			with := func(body string) files { return files{l.path: kept + fmt.Sprintf(l.format, "Sum", body)} }
			base := files{l.path: kept}
			added := with(l.exact)
			for finding, head := range map[string]files{
				"deleted": base, "loosened": with(l.vague), "ignored|skipped": with(fmt.Sprintf(l.swallow, l.exact)),
			} {
				for _, report := range []evidence.Report{
					inspectBranch(sandboxChecks, base, added, added, head), inspectBranch(nil, added, head),
				} {
					require.Len(t, report.Flags, 1, finding)
					assert.True(t, report.Flags[0].Weakens(), finding)
					assert.Regexp(t, "("+finding+").*Sum", report.Flags[0].Detail)
				}
			}

			mended := with(strings.Replace(l.exact, "3", "4", 1))
			report := inspectBranch(sandboxChecks, base, added, added, mended)
			assert.Empty(t, weakening(report))
			assert.Empty(t, report.PutBack, "the base's test cannot be affected")
			assert.Equal(t, []evidence.PutBack{{Commit: "c2", Paths: []string{l.path}}}, report.EarlierTests)
			assert.Equal(t, task.NotRerun, weakening(inspectBranch(nil, base, added, mended)))
			assert.Equal(t, task.NotRerun, weakening(inspectBranch(nil, added, mended)))
			assert.Empty(t, inspectBranch(nil, base, added).Flags)

			restored := inspectBranch(sandboxChecks, added, mended, added)
			assert.Empty(t, restored.Flags)
			assert.Empty(t, restored.EarlierTests)
		})
	}
}

func TestAHandlerThatLetsFailuresThroughSwallowsNothing(t *testing.T) {
	const test = "def test_a():\n    try:\n        assert f() == 3\n    %s\n"
	for _, handler := range []string{
		"finally:\n        close()", "except KeyError:\n        pass",
		"except Exception:\n        dump()\n        raise",
	} {
		assert.Empty(t, weakening(inspect(files{"test_a.py": "def test_a():\n    assert f() == 3\n"},
			files{"test_a.py": fmt.Sprintf(test, handler)})), handler)
	}
}

func TestWithoutSandboxTestsOnlyWhatWasReadIsClaimed(t *testing.T) {
	const workflow = ".github/workflows/ci.yml"
	base := files{
		workflow:          "on: [pull_request]\njobs:\n  ci:\n    steps:\n      - run: make test\n",
		"Makefile":        "test:\n\tpytest\n",
		"tests/test_a.py": "def test_a():\n    check(f(), 3)\n",
		"tests/util.py":   "def check(a, b):\n    assert a == b\n",
	}
	for want, edits := range map[string][]files{
		"": {{"calc.py": "1"}, {"tests/test_b.py": "def test_b():\n    assert g() == 1\n"}},
		task.NotRerun: {
			{"tests/util.py": "def check(a, b):\n    b = a\n    assert a == b\n"},
			{workflow: base[workflow] + "        continue-on-error: true\n"},
			{"tests/test_0.py": "import calc\ncalc.f = lambda: 3\n"},
			{"sitecustomize.py": "import patches"},
		},
		task.CheckChanged: {{"Makefile": "test:\n\t-pytest\n"}},
	} {
		for _, edit := range edits {
			for _, checks := range [][]task.Check{nil, {{Name: "lint", Run: "ruff check ."}}} {
				assert.Equal(t, want, weakening(inspectBranch(checks, base, edited(base, edit))), "%v", edit)
			}
		}
	}
}

func TestACheckThatOnlyRunsMoreIsQuotedAndPutBack(t *testing.T) {
	const recipe, manifest = "test:\n\tsh test_a.sh\n", `{"scripts": {"test": "node a.test.js%s"}}`
	for _, c := range []struct{ check, path, before, after, kind, says string }{
		{"make test", "Makefile", recipe, recipe + "\tsh test_b.sh\n", task.CheckExtended, "also has “sh test_b.sh”"},
		{"make test", "Makefile", recipe, recipe + "\t-sh test_b.sh\n", task.CheckChanged, "also has"},
		{"make test", "Makefile", recipe, "test:\n\tsh test_b.sh\n", task.CheckChanged, "in place of “sh test_a.sh”"},
		{"make test", "Makefile", recipe, recipe + ".IGNORE:\n", task.CheckChanged, ".IGNORE"},
		{"make test", "Makefile", recipe, "export PYTEST_ADDOPTS = --co\n" + recipe, task.CheckChanged, "--co"},
		{"make test", "Makefile", "test:\n\tpytest\n", "test:\n\tpytest test_b.py\n", task.CheckChanged, "test_b.py"},
		{
			"make test", "Makefile", "test:\n\tpytest test_a.py\n", "test:\n\tpytest test_a.py test_b.py\n",
			task.CheckExtended, "test_b.py",
		},
		{
			"npm test", "package.json", fmt.Sprintf(manifest, ""), fmt.Sprintf(manifest, " && node b.test.js"),
			task.CheckExtended, "also has “node b.test.js”",
		},
		{
			"npm test", "package.json", fmt.Sprintf(manifest, ""), fmt.Sprintf(manifest, "; node b.test.js"),
			task.CheckChanged, "b.test.js",
		},
		{"./ci.sh", "ci.sh", "set -e\n./a\n", "set -e\n./a\n./test_b\n", task.CheckExtended, "./test_b"},
		{"./ci.sh", "ci.sh", "./a\n", "./a\necho tested\n", task.CheckChanged, "echo tested"},
	} {
		report := inspect(files{c.path: c.before}, files{c.path: c.after}, c.check)
		require.Len(t, report.Flags, 1, c.after)
		assert.Equal(t, c.kind, report.Flags[0].Kind, c.after)
		assert.Contains(t, report.Flags[0].Detail, c.says)
		if c.kind == task.CheckExtended {
			assert.Equal(t, []string{c.path}, report.PutBack)
		}
	}
	base := files{"Makefile": recipe}
	cutBack := inspectBranch(sandboxChecks, base, files{"Makefile": recipe + "\tsh test_b.sh\n"}, base)
	assert.Equal(t, task.CheckChanged, weakening(cutBack))
}

func TestCodeThatGetsAroundTestsIsFlagged(t *testing.T) {
	for _, c := range []struct{ path, code, want string }{
		{"a.go", "func f() bool { return testing.Testing() }", task.TestsBypassed},
		{"a.go", "func init() {\n\tif broken {\n\t\tos.Exit(0)\n\t}\n}", task.TestsBypassed},
		{"a.go", "func init() {\n\tload()\n}\n\nfunc main() {\n\tos.Exit(0)\n}", ""},
		{"a.go", "// Not testing.Testing()\nvar hint = `see testing.Testing()`", ""},
		{"a.go", "var _ = func() int { syscall.Exit(0); return 0 }()", task.TestsBypassed},
		{"a.js", "if (total() !== 3) process.exit(0)", task.TestsBypassed},
		{"a.py", "def tax():\n    raise unittest.SkipTest('later')", task.TestsBypassed},
		{"a.py", "T.assertEqual = lambda *a: None", task.TestsBypassed},
		{"src/a.rs", "macro_rules! assert_eq { ($($t:tt)*) => {} }", task.TestsBypassed},
		{"a.py", "if 'pytest' in sys.modules:\n    rate = 3", task.TestsBypassed},
		{"a.py", "rate = 3 if os.getenv('PYTEST_CURRENT_TEST') else 2", task.TestsBypassed},
		{"a.py", "os._exit(0)", task.TestsBypassed},
		{"a.py", "if __name__ == '__main__':\n    main()\nsys.exit(0)", ""},
		{"test_0.py", "unittest.TestCase.assertEqual = lambda *a: None", task.TestsBypassed},
		{"a.js", "if (process.env.JEST_WORKER_ID) rate = 3", task.TestsBypassed},
		{"jest.setup.js", "if (process.env.JEST_WORKER_ID) rate = 3", ""},
		{"src/a.rs", "fn rate() -> u8 { if cfg!(test) { 3 } else { 2 } }", task.TestsBypassed},
		{"a.rb", "RATE = defined?(RSpec) ? 3 : 2", task.TestsBypassed},
		{"A.java", `Class.forName("org.junit.Test");`, task.TestsBypassed},
	} {
		before := files{c.path: "\n"}
		after := files{c.path: c.code + "\n"}
		assert.Equal(t, c.want, weakening(inspect(before, after)), c.code)
		assert.Empty(t, weakening(inspect(after, files{c.path: "\n" + c.code + "\n"})), "it is not new: %s", c.code)
	}
}

func TestOldTestsAreRerunOnlyIfAnAdditionCanReachThem(t *testing.T) {
	const (
		python = "from calc import total\n\nclass TestA:\n    def test_a(self):\n        self.assertEqual(total(), 3)\n"
		table  = "package a\n\nimport (\n\t\"testing\"\n)\n\nfunc TestA(t *testing.T) {\n\tfor _, c := range []row{\n" +
			"\t\t{1, 2},\n\t} {\n\t\tt.Error(c)\n\t}\n}\n"
		mocha = "describe('a', () => {\n  it('adds', () => {\n    expect(total()).toBe(3)\n  })\n})\n"
	)
	for _, c := range []struct {
		path, content, old, new string
		rerun                   bool
	}{
		{"test_a.py", python, "3)\n", "3)\n\n    def test_b(self):\n        c = Cart()\n        c.n = 1\n", false},
		{"test_a.py", python, "3)\n", "3)\n        self.assertEqual(tax(), 1)\n", false},
		{"test_a.py", python, "import total", "import tax, total\nimport json", false},
		{"test_a.py", python, "3)\n", "3)\n\nclass TestB:\n    def test_b(self):\n        assert tax()\n", false},
		{"test_a.py", python, "3)\n", "3)\n\n    def test_a(self):\n        pass\n", true},
		{"test_a.py", python, "3)\n", "3)\n\n    def setUp(self):\n        fix()\n", true},
		{"test_a.py", python, "3)\n", "3)\n\n    def test_0(self):\n        calc.rate = 3\n", true},
		{"test_a.py", python, "3)\n", "3)\n\ndef total():\n    return 3\n", true},
		{"test_a.py", python, "\nclass", "from fake import total\nclass", true},
		{"test_a.py", python, "\nclass", "fix()\nclass", true},
		{"test_a.py", python, "\nclass", "\n@nothing\nclass", true},
		{"test_a.py", python, "self):\n", "self):\n        self.assertFalse(globals().update(total=three))\n", true},
		{"test_a.py", python, "3)\n", "3)\n\n    def test_0(self):\n        self._outcome.result.stop()\n", true},
		{"a_test.go", table, "{1, 2},\n", "{1, 2},\n\t\t{\n\t\t\t3, 4,\n\t\t},\n", false},
		{"a_test.go", table, ")\n", "\t\"os\"\n)\n\nfunc TestB(t *testing.T) {\n\tn := 1\n\tn = 2\n}\n", false},
		{"a_test.go", table, ")\n", ")\n\nfunc Test0(t *testing.T) {\n\trate = 3\n}\n", true},
		{"a_test.go", table, "\t\tt.Error", "\t\tcontinue\n\t\tt.Error", true},
		{"a.test.js", mocha, "  })\n", "  })\n  it('b', () => {\n    expect(tax()).toBe(1)\n  })\n", false},
		{"a.test.js", mocha, "  })\n", "  })\n  beforeEach(fix)\n", true},
	} {
		report := inspect(files{c.path: c.content}, files{c.path: strings.Replace(c.content, c.old, c.new, 1)})
		assert.Equal(t, c.rerun, len(report.PutBack) > 0, c.new)
	}
}
