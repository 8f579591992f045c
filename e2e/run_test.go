package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

// cli is a repository in which `handoff run` is used as a script would use it.
type cli struct {
	t testing.TB
	gittest.Repo
	model *Server
	env   []string
	stdin string
}

// commandResult is the exit code and the output of a finished command.
type commandResult struct {
	code           int
	stdout, stderr string
}

func newCLI(t *testing.T, files map[string]string, steps ...Step) *cli {
	t.Parallel()
	c := &cli{t: t, Repo: gittest.New(t, shopFiles)}
	c.Write(files)
	var err error
	c.model, err = Start(Options{})
	require.NoError(t, err)
	t.Cleanup(c.model.Close)
	c.model.Script("", steps...)
	c.env = []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + t.TempDir(),
		"TMPDIR=" + t.TempDir(),
		"GORACE=atexit_sleep_ms=0",
		"HANDOFF_MODEL_PROVIDER=openai-responses",
		"HANDOFF_MODEL=" + Model,
		"HANDOFF_MODEL_BASE_URL=" + c.model.URL,
		"HANDOFF_MODEL_API_KEY=" + APIKey,
	}
	return c
}

func (c *cli) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir = c.Dir
	cmd.Env = c.env
	cmd.Stdin = strings.NewReader(c.stdin)
	return cmd
}

func (c *cli) run(args ...string) commandResult {
	var stdout, stderr strings.Builder
	cmd := c.command(args...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	_ = cmd.Run()
	require.NotContains(c.t, stderr.String(), "DATA RACE")
	return commandResult{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (c *cli) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(c.Dir, name))
	return string(content)
}

func (c *cli) lastRequest() Request {
	requests := c.model.Requests("")
	require.NotEmpty(c.t, requests)
	return requests[len(requests)-1]
}

func TestRunPrintsOnlyTheWholeAnswer(t *testing.T) {
	c := newCLI(t, nil,
		Together(Say("Working."), Call("edit", Args{"path": "price.txt", "old_str": "1", "new_str": "3"})),
		Once(Cut(Say("Half an ans")), Say("Fixed \x1b]0;title\a👩‍💻")))
	result := c.run("-p", "Fix it", "-s", "--no-ask-user", "--allow-tool", "write")
	assert.Equal(t, 0, result.code)
	assert.Equal(t, "Fixed 👩‍💻\n", result.stdout)
	assert.Contains(t, result.stderr, "Asking the model again")
	assert.Equal(t, "3\n", c.read("price.txt"))
	assert.Contains(t, c.lastRequest().System, "Also allowed: [write]. Anything else is refused.")
	assert.Equal(t, "M price.txt", c.Git("status", "--short"))
}

func TestRunTakesAPipedPromptAsWindowsSavesIt(t *testing.T) {
	c := newCLI(t, nil, Say("Done."))
	c.stdin = "\ufeffFirst\r\nSecond\r\n"
	assert.Equal(t, commandResult{0, "Done.\n", ""}, c.run("-s"))
	assert.Equal(t, "First\nSecond", c.lastRequest().Prompt())
}

func TestExitCodesTellOutcomesApart(t *testing.T) {
	c := newCLI(t, map[string]string{
		".github/agents/typo.md": "---\ndescription: x\ntool: [read]\n---\n",
		".github/agents/ok.md":   "---\ndescription: x\n---\n",
	})
	c.model.Script("denied", Bash("git status && rm price.txt"), Say("Done."))
	c.model.Script("gives up", Say("Blocked: no access."))
	c.model.Script("endless", Bash("ls"), Bash("ls -a"))
	c.model.Script("bad key", Fail(401))
	c.model.Script("limited", RateLimit(time.Hour))
	for _, want := range []struct {
		code  int
		cause string
		args  []string
	}{
		{3, "rm price.txt", []string{"-p", "denied", "--allow-tool=shell(git:*)"}},
		{3, "shell(rm)", []string{"-p", "denied", "--allow-all-tools", "--deny-tool=shell(rm)"}},
		{3, `no tool named "bash"`, []string{"-p", "denied", "--allow-all", "--excluded-tools=bash"}},
		{3, "The tools are grep, view.", []string{"-p", "denied", "--allow-all", "--available-tools=view, grep"}},
		{3, "No access", []string{"-p", "gives up"}},
		{3, "limit of 2 turns", []string{"-p", "endless", "--max-turns=2"}},
		{1, "rejected the API key", []string{"-p", "bad key"}},
		{75, "limiting requests", []string{"-p", "limited"}},
		{2, "prompt is empty", []string{"-p", " "}},
		{2, "unknown flag", []string{"-p", "x", "--alow-all"}},
		{2, "ok", []string{"-p", "x", "--agent=nobody"}},
		{2, `"tool" looks like tools`, []string{"-p", "x", "--agent=typo"}},
		{2, "shell(git", []string{"-p", "x", "--deny-tool=shell(git"}},
		{2, `no tool named "bsah"`, []string{"-p", "x", "--excluded-tools=bsah"}},
		{2, "cannot be empty", []string{"-p", "x", "--agent="}},
		{2, "no session", []string{"--resume=0000"}},
	} {
		result := c.run(append([]string{"run", "-s"}, want.args...)...)
		assert.Equal(t, want.code, result.code, "%v: %s", want.args, result.stderr)
		assert.Contains(t, result.stderr, want.cause)
	}
	assert.Equal(t, "1\n", c.read("price.txt"))

	c.env = append(c.env[:4], "GITHUB_TOKEN=ghp_not_a_model_key")
	assert.Contains(t, c.run("-p", "x").stderr, "a model key is needed")
}

func TestHooksMustBeExplicitlyTrustedOrDisabled(t *testing.T) {
	c := newCLI(t, map[string]string{
		".github/hooks/guard.json": `{"version": 1, "hooks": {"preToolUse": [{"bash": "./guard.sh"}]}}`,
		"guard.sh": "#!/bin/sh\n" +
			"echo '{\"permissionDecision\": \"deny\", \"permissionDecisionReason\": \"Not today.\"}'\n",
	}, setPrice("3"), Say("Done."))
	untrusted := c.run("-p", "x", "--allow-tool=shell, write")
	assert.Equal(t, 2, untrusted.code)
	assert.Regexp(t, "--trust-folder.*--no-hooks", untrusted.stderr)
	for _, flag := range []string{"--trust-folder", "--allow-all-tools"} {
		assert.Contains(t, c.run("-p", "x", "--allow-tool=shell, write", flag).stderr, "Not today.")
	}
	assert.Equal(t, "1\n", c.read("price.txt"))
	assert.Equal(t, 0, c.run("-p", "x", "--allow-all-tools", "--no-hooks").code)
	assert.Equal(t, "3\n", c.read("price.txt"))
}

func TestKeysAndTokensStayOutOfTheShellAndTheOutput(t *testing.T) {
	secrets := map[string]string{
		"GITHUB_TOKEN":  "ghs_first_secret",
		"NPM_TOKEN":     "npm_second_secret",
		"LICENCE":       "third_secret",
		"DB_PASSWORD_2": "postgres",
	}
	leak := Bash(`echo "[$GITHUB_TOKEN$LICENCE$DB_PASSWORD_2$HANDOFF_MODEL_API_KEY] $NPM_TOKEN $PLAIN"; cat leak.txt`)
	c := newCLI(t, map[string]string{"leak.txt": "ghs_first_secret " + APIKey}, leak, Say("It is ghs_first_secret."))
	for name, value := range secrets {
		c.env = append(c.env, name+"="+value, "PLAIN=plain")
	}
	result := c.run("-p", "x", "--allow-all", "--secret-env-vars=LICENCE", "--pass-env-vars=NPM_TOKEN",
		"--output-format=json", "--share=log.md")
	assert.Equal(t, "[] *** plain\n*** ***\n[exit code 0]", c.lastRequest().LastToolResult())
	assert.Contains(t, c.read("log.md"), "> It is ***.")
	assert.NotRegexp(t, "_secret|"+APIKey, result.stdout+result.stderr+c.read("log.md"))
}

func TestCodeChangesIncludeTheShells(t *testing.T) {
	c := newCLI(
		t,
		map[string]string{"kept": "1\n2\n3\n", "gone": "1\n2\n", ".gitignore": "out\n"},
		Call("create", Args{"path": "scratch", "file_text": "1\n"}),
		Bash(
			`sed -i s/2/two/ kept; mkdir new; seq 4 > new/text; printf '\0' > new/binary; rm gone scratch; seq 9 > out`,
		),
		Bash("truncate -s 11M large; seq 2 >> kept"),
		Say("Done."),
	)
	output := c.run("-p", "x", "--allow-all", "--output-format=json").stdout
	assert.Contains(t, output, `"codeChanges":{"linesAdded":7,"linesRemoved":3,`+
		`"filesModified":["gone","kept","large","new/binary","new/text"]}`)
}

func TestASessionResumesWithItsAgent(t *testing.T) {
	c := newCLI(t, map[string]string{".github/agents/writer.md": "---\ndescription: x\ntools: [edit]\n---\n"},
		Call("create", Args{"path": "a", "file_text": "1\n2\n"}), Say("First."), Say("Second."), Say("Third."))
	output := c.run("-p", "One", "--agent=writer", "--allow-tool=write", "--output-format=json").stdout
	lines := strings.Split(strings.TrimSpace(output), "\n")
	var result struct {
		Type, SessionID string
		ExitCode        int
		Usage           struct{ CodeChanges map[string]any }
	}
	for _, line := range lines {
		require.NoError(t, json.Unmarshal([]byte(line), &result))
	}
	assert.Equal(t, "result", result.Type)
	assert.Equal(t, object{"linesAdded": 2.0, "linesRemoved": 0.0, "filesModified": []any{"a"}},
		result.Usage.CodeChanges)

	logs, err := filepath.Glob(strings.TrimPrefix(c.env[1], "HOME=") + "/.local/share/handoff/sessions/*/*")
	require.NoError(t, err)
	whole, err := os.ReadFile(logs[0])
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(logs[0], append(whole, `{"half a li`...), 0o600))

	assert.Equal(t, "Second.\n", c.run("-s", "-p", "Two", "--resume", result.SessionID[:8]).stdout)
	assert.Equal(t, "Third.\n", c.run("-s", "-p", "Three", "--continue", "--share").stdout)
	assert.Len(t, c.lastRequest().Tools, 2)
	assert.Regexp(t, "(?s)One.*First.*Two.*Third", c.read("copilot-session-"+result.SessionID+".md"))
	assert.Equal(t, 1, c.run("-s", "--continue", "--share=missing/log.md").code,
		"a transcript that is lost is a failure")
}

func TestInActionsAFailureIsAnnotatedAndTheAgentIssuesNoWorkflowCommand(t *testing.T) {
	c := newCLI(t, nil, Bash(`echo "[$GITHUB_ENV]"`),
		Say("Blocked: 100% stuck\n ::set-output name=a::b\nand ##[error]x"))
	c.env = append(c.env, "GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY="+c.Dir+"/summary", "GITHUB_ENV="+c.Dir+"/env")
	result := c.run("-p", "x", "-s", "--allow-all")
	assert.Equal(t, commandResult{3, "Blocked: 100% stuck\n : :set-output name=a::b\nand ## [error]x\n",
		"::error title=Handoff blocked::The agent is blocked: 100%25 stuck.\n"}, result)
	assert.Contains(t, c.read("summary"), "### Handoff: blocked")
	assert.Equal(t, "[]\n[exit code 0]", c.lastRequest().LastToolResult())
}

func TestASignalEndsTheRunAndItsCommand(t *testing.T) {
	c := newCLI(t, nil, Bash("exec 9>held; flock 9; echo started; sleep 600"), Say("Done."))
	cmd := c.command("-p", "x", "--allow-all", "--output-format=json")
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	events := json.NewDecoder(stdout)
	for {
		var e struct{ Type string }
		require.NoError(t, events.Decode(&e))
		if e.Type == "tool.execution_partial_result" {
			break
		}
	}
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	_ = cmd.Wait()
	assert.Equal(t, 130, cmd.ProcessState.ExitCode())
	assert.NoError(t, exec.Command("flock", "--timeout", "60", filepath.Join(c.Dir, "held"), "true").Run())

	assert.Equal(t, 0, c.run("--continue").code)
	assert.Contains(t, c.lastRequest().LastToolResult(), "may have run in part")
}
