package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

// harness is a program that runs one agent in a directory: `handoff run`, or a peer.
type harness struct {
	// name is also a peer's program.
	name string
	args func(prompt, modelURL string) []string
	env  func(modelURL string) []string
	harnessTools
}

// harnessTools makes the calls by which a harness takes each kind of step.
type harnessTools struct {
	shell  func(command string) Step
	read   func(path string) Step
	edit   func(path, from, to string) Step
	search func(pattern string) Step
}

var copilotTools = harnessTools{
	shell: func(command string) Step { return Call("bash", Args{"command": command, "description": "Run it"}) },
	read:  func(path string) Step { return Call("view", Args{"path": path}) },
	edit: func(path, from, to string) Step {
		return Call("edit", Args{"path": path, "old_str": from, "new_str": to})
	},
	search: func(pattern string) Step { return Call("grep", Args{"pattern": pattern, "output_mode": "content"}) },
}

var handoffRun = harness{
	name: "handoff",
	args: func(prompt, _ string) []string {
		return []string{"run", "-p", prompt, "-s", "--no-ask-user", "--allow-all-tools"}
	},
	env: func(modelURL string) []string {
		return []string{
			"HANDOFF_MODEL_PROVIDER=openai", "HANDOFF_MODEL=" + Model,
			"HANDOFF_MODEL_BASE_URL=" + modelURL + "/v1", "HANDOFF_MODEL_API_KEY=" + APIKey,
		}
	},
	harnessTools: copilotTools,
}

var copilotCLI = harness{
	name: "copilot",
	args: func(prompt, _ string) []string {
		return []string{"-p", prompt, "-s", "--no-ask-user", "--allow-all-tools"}
	},
	env: func(modelURL string) []string {
		return []string{
			"COPILOT_OFFLINE=true", "COPILOT_MODEL=" + Model,
			"COPILOT_PROVIDER_BASE_URL=" + modelURL + "/v1", "COPILOT_PROVIDER_API_KEY=" + APIKey,
		}
	},
	harnessTools: copilotTools,
}

var claudeCLI = harness{
	name: "claude",
	args: func(prompt, _ string) []string {
		return []string{"-p", prompt, "--permission-mode", "dontAsk", "--allowedTools", "Bash,Read,Edit,Grep"}
	},
	env: func(modelURL string) []string {
		return []string{
			"ANTHROPIC_BASE_URL=" + modelURL, "ANTHROPIC_API_KEY=" + APIKey, "ANTHROPIC_MODEL=" + Model,
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		}
	},
	harnessTools: harnessTools{
		shell: func(command string) Step { return Call("Bash", Args{"command": command}) },
		read:  func(path string) Step { return Call("Read", Args{"file_path": path}) },
		edit: func(path, from, to string) Step {
			return Call("Edit", Args{"file_path": path, "old_string": from, "new_string": to})
		},
		search: func(pattern string) Step { return Call("Grep", Args{"pattern": pattern, "output_mode": "content"}) },
	},
}

// Codex offers a model that it does not know only a shell.
var codexCLI = harness{
	name: "codex",
	args: func(prompt, modelURL string) []string {
		provider := fmt.Sprintf("model_providers.p={name='p', base_url='%s/v1', env_key='MODEL_KEY'}", modelURL)
		return []string{
			"exec", "--sandbox", "danger-full-access", "--model", Model,
			"-c", "analytics.enabled=false", "-c", "model_provider='p'", "-c", provider, prompt,
		}
	},
	env: func(string) []string { return []string{"MODEL_KEY=" + APIKey} },
	harnessTools: harnessTools{
		shell: codexShell,
		read:  func(path string) Step { return codexShell("cat " + path) },
		edit: func(path, from, to string) Step {
			const patch = "apply_patch <<'END'\n*** Begin Patch\n*** Update File: %s\n@@\n-%s\n+%s\n*** End Patch\nEND"
			return codexShell(fmt.Sprintf(patch, path, from, to))
		},
		search: func(pattern string) Step { return codexShell("rg -n '" + pattern + "' .") },
	},
}

func codexShell(command string) Step { return Call("exec_command", Args{"cmd": command}) }

// command returns the harness's command for one prompt, with a clean environment.
func (h harness) command(b *testing.B, dir, home, modelURL, prompt string) *exec.Cmd {
	program := binary
	if h.name != "handoff" {
		program = benchInput(b, "peers/node_modules/.bin/"+h.name)
	}
	node, err := exec.LookPath("node")
	require.NoError(b, err)
	cmd := exec.CommandContext(b.Context(), program, h.args(prompt, modelURL)...)
	cmd.Dir = dir
	cmd.Env = append(h.env(modelURL),
		"HOME="+home, "PATH=/usr/bin:/bin:"+filepath.Dir(node), "SHELL=/bin/bash", "LANG=C.UTF-8")
	return cmd
}

// benchInput returns the path of something that scripts/bench-inputs downloads.
func benchInput(b *testing.B, name string) string {
	path, err := filepath.Abs(filepath.Join("../.tools/bench", name))
	require.NoError(b, err)
	_, err = os.Stat(path)
	require.NoError(b, err, "run this benchmark with make bench, which downloads its inputs")
	return path
}
