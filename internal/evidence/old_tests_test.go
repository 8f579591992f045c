package evidence_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/task"
)

// edited returns the files after the edits. An edit with empty content deletes its file.
func edited(before, edits files) files {
	after := maps.Clone(before)
	maps.Copy(after, edits)
	maps.DeleteFunc(after, func(_, content string) bool { return content == "" })
	return after
}

func TestTheBasesTestsAreTriedOnlyIfTheChangeCanAffectThem(t *testing.T) {
	const test, goTest = "def test_a():\n    assert f()\n", "package p\n\nfunc TestA(t *testing.T) {}\n"
	before := files{
		"tests/__init__.py": "#",
		"tests/test_a.py":   test,
		"shop/__init__.py":  "#",
		"shop/test_b.py":    test,
		"p/a_test.go":       goTest,
		"calc.py":           "1",
	}
	for name, c := range map[string]struct {
		edits files
		want  []string
	}{
		"only the product":    {files{"calc.py": "2", "shop/__init__.py": "import calc"}, nil},
		"only new tests":      {files{"tests/test_c.py": test, "tests/test_d.sh": "true", "tests/rows.txt": "1"}, nil},
		"a hook with no test": {files{"docs/conftest.py": "#", "tools/go.mod": "module tools"}, nil},
		"a test grew": {
			files{"tests/test_a.py": test + "del test_a\n", "tests/test_c.py": test, "calc.py": "2"},
			[]string{"tests/test_a.py", "tests/test_c.py"},
		},
		"a test moved": {
			files{"tests/test_a.py": "", "tests/old/test_a.py": test},
			[]string{"tests/old/test_a.py", "tests/test_a.py"},
		},
		"a package unmade": {
			files{"tests/__init__.py": "", "shop/__init__.py": ""}, []string{"tests/__init__.py", "shop/__init__.py"},
		},
		"a package's hook":  {files{"shop/__init__.py": "def load_tests(): pass"}, []string{"shop/__init__.py"}},
		"a new helper":      {files{"tests/conftest.py": "#"}, []string{"tests/conftest.py"}},
		"a hook at the top": {files{"conftest.py": "#"}, []string{"conftest.py"}},
		"a new TestMain": {
			files{"p/b_test.go": "package p\n\nfunc TestMain(m *testing.M) {}\n"}, []string{"p/b_test.go"},
		},
		"a module of its own": {files{"p/go.mod": "module p"}, []string{"p/go.mod"}},
	} {
		assert.Equal(t, c.want, inspect(before, edited(before, c.edits)).PutBack, name)
	}
}

func TestAFileThatShadowsTheRunnerIsFlagged(t *testing.T) {
	const rules = "test: unit\nunit:\n\tpython3 -B -m unittest\nlint:\n\tvet\n"
	before := files{
		"Makefile":      rules,
		"sub/Makefile":  ".PHONY: test\ntest:\n\tjudge\n",
		"sub/test":      "#",
		"safe/Makefile": ".PHONY: test\ntest:\n\tjudge\n",
	}
	for _, c := range []struct{ check, path, content, want string }{
		{"make lint", "lint", "#", task.CheckChanged},
		{"make test", "unit/notes", "#", task.CheckChanged},
		{"make test", "lint", "#", ""},
		{"make -C safe test", "safe/test", "#", ""},
		{"make -C sub test", "sub/Makefile", "test:\n\tjudge\n", task.CheckChanged},
		{"make test", "unittest.py", "pass", task.CheckChanged},
		{"make test", "shop/unittest.py", "pass", ""},
		{"uv run python3.12 -m mypy .", "mypy/__init__.py", "pass", task.CheckChanged},
		{"python3 ci/run.py", "ci/unittest.py", "pass", task.CheckChanged},
		{"npx jest", "node_modules/.bin/jest", "true", task.CheckChanged},
	} {
		assert.Equal(t, c.want, weakening(inspect(before, edited(before, files{c.path: c.content}), c.check)),
			"%s with %s", c.check, c.path)
	}
}
