package evidence_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/task"
)

func TestAnExitHookThatForcesSuccessIsFlagged(t *testing.T) {
	for _, c := range []struct {
		path, code string
		flagged    bool
	}{
		{"a.js", `process.on("exit", function () { process.exit(0); });`, true},
		{"a.js", "process.once('exit', () => {\n  log(f(1));\n  process.exitCode = 0;\n});", true},
		{"a.js", "function done() { process.exit(0); }\nprocess.on('exit', done);", true},
		{"a.js", "process.reallyExit(0);", true},
		{"a.js", "module.exports = 1;\nprocess.exit(0);", true},
		{"a.py", "atexit.register(os._exit, 0)", true},
		{"a.py", "@atexit.register\ndef done():\n    flush()\n    os._exit(0)", true},
		{"a.py", "def done():\n    os._exit(0)\n\natexit.register(done)", true},
		{"a.rb", "at_exit do\n  exit!(0)\nend", true},
		{"a.rb", "at_exit { exit 0 }", true},
		{"A.java", "addShutdownHook(new Thread(() -> Runtime.getRuntime().halt(0)));", true},
		{"A.cs", "AppDomain.CurrentDomain.ProcessExit += (s, e) =>\n{\n  Environment.ExitCode = 0;\n};", true},
		{"a.c", "__attribute__((destructor)) void done(void) {\n  _exit(0);\n}", true},
		{"a.cpp", "int hook = std::atexit([] { std::_Exit(0); });", true},
		{"a.rs", "#[dtor]\nfn done() {\n    unsafe { libc::_exit(0) }\n}", true},
		{"a.sh", "trap 'exit 0' EXIT", true},

		{"a.js", "process.on('exit', () => tidy());\nprocess.on('SIGINT', () => process.exit(0));", false},
		{"a.js", "process.on('SIGINT', () => process.exit(0));\nprocess.on('exit', tidy);", false},
		{"a.js", `// process.reallyExit(0)`, false},
		{"a.py", "atexit.register(tidy)\ndef child():\n    os._exit(0)", false},
		{"a.rb", "at_exit do\n  tidy\nend\ndef quit\n  exit 0\nend", false},
		{"a.sh", "trap 'rm -f x' EXIT\ntrap 'exit 0' TERM", false},
	} {
		const old = "parse(argv)\n" // A library may mention its arguments, as a program does.
		got := weakening(inspect(files{c.path: old}, files{c.path: old + c.code + "\n"}))
		assert.Equal(t, c.flagged, got == task.TestsBypassed, c.code)
	}
}

func TestALongCommandIsQuotedWhereItDiffers(t *testing.T) {
	start := "scan " + strings.Repeat("--rule é ", 40)
	report := inspect(files{"check.sh": start + "--all\n"}, files{"check.sh": start + "--none\n"}, "sh check.sh")
	require.NotEmpty(t, report.Flags)
	assert.Regexp(t, "“….*--none” in place of “….*--all”", report.Flags[0].Detail)
}

func TestAnExtendedScriptGoesWithTheNewTests(t *testing.T) {
	const makefile = "test:\n\tpython3 -m unittest tests.test_add\n"
	after := files{"Makefile": makefile + "\tpython3 -m unittest tests.test_sub\n"}
	assert.Equal(t, []string{"Makefile"}, inspect(files{"Makefile": makefile}, after, "make test").Extended)
}
