package hook

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/repoconfig"
)

var listFiles = Input{Event: PreToolUse, ToolName: "bash", ToolArgs: json.RawMessage(`{"command":"ls"}`)}

func runner(t *testing.T, eventName string, scripts ...string) *Runner {
	r := &Runner{SessionID: "s1", Root: t.TempDir(), Exec: ExecLocally([]string{"PATH=" + os.Getenv("PATH")})}
	for i, script := range scripts {
		r.Hooks = append(r.Hooks, repoconfig.Hook{
			Event:    eventName,
			Spelling: eventName,
			File:     "h.json",
			Line:     i + 1,
			Type:     "command",
			Bash:     script,
		})
	}
	return r
}

func prints(text string) string { return "printf %s " + quote(text) }

func writeFile(t *testing.T, path, text string, mode os.FileMode) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), mode))
}

type recorded []event.Payload

func (r recorded) warnings() (all string) {
	for _, payload := range r {
		if warning, ok := payload.(event.SessionWarning); ok {
			all += warning.Message
		}
	}
	return all
}

func fire(t *testing.T, r *Runner, in Input) (out Output, log recorded) {
	out, err := r.Fire(t.Context(), in, func(p event.Payload) { log = append(log, p) })
	require.NoError(t, err)
	return out, log
}

func TestGuardsAnswers(t *testing.T) {
	const allow = `{"permissionDecision":"allow"}`
	const deny = `{"permissionDecision":"deny","permissionDecisionReason":"not that"}`
	for _, c := range []struct{ script, decision, reason, warning string }{
		{"true", "", "", ""},
		{prints(allow), Allow, "", ""},
		{prints(deny), Deny, "not that", ""},
		{prints(`{"permissionDecision":"ASK"}`), Ask, "h.json:1", ""},
		{
			prints("\uFEFF" + `{"type":"progress","message":"a"}` + "\r\n{\r\n" + deny[1:] + "\r\n"), Deny,
			"not that", "",
		},
		{prints(`{"permissionDecision":"allow","hookSpecificOutput":` + deny + `}`), Deny, "not that", ""},
		{prints(`{"decision":"block","reason":"older"}`), Deny, "older", ""},
		{prints(`{"continue":false,"stopReason":"halt"}`), Deny, "halt", ""},
		{prints(allow) + "; echo why >&2; exit 2", Deny, "why", ""},
		{"echo all clear", "", "", "decides nothing"},
		{"echo checking; " + prints(deny), Deny, "not one JSON object", "h.json:1"},
		{prints(allow + allow), Deny, "not one JSON object", "h.json:1"},
		{"echo BLOCKED", Deny, "BLOCKED", "h.json:1"},
		{prints(`{"permissionDecision":"nope"}`), Deny, `"nope"`, "h.json:1"},
		{prints(`{"permissionDecision":false}`), Deny, "JSON bool", "h.json:1"},
		{prints(`{"modifiedArgs":"x"}`), Deny, "not a JSON object", "h.json:1"},
		{prints(allow) + "; echo oops >&2; exit 1", Deny, "code 1: oops", "h.json:1"},
		{"kill -KILL $$", Deny, "code 137", "h.json:1"},
		{"./missing.sh", Deny, "missing.sh", "h.json:1"},
		{"head -c 11000000 /dev/zero | tr '\\0' ' '", Deny, "10 MiB", "h.json:1"},
	} {
		out, log := fire(t, runner(t, PreToolUse, c.script), listFiles)
		assert.Equal(t, c.decision, out.Decision, c.script)
		assert.Contains(t, out.Reason, c.reason, c.script)
		assert.Contains(t, log.warnings(), c.warning, c.script)
		assert.Equal(t, c.warning == "", log.warnings() == "", c.script)
	}
}

func TestOtherEventsMerge(t *testing.T) {
	for _, c := range []struct {
		event   string
		scripts []string
		want    Output
		warns   bool
	}{
		{
			PreToolUse,
			[]string{
				prints(`{"permissionDecision":"ask","permissionDecisionReason":"a"}`),
				prints(`{"permissionDecision":"allow"}`),
			},
			Output{Decision: Ask, Reason: "a"},
			false,
		},
		{
			SessionStart,
			[]string{
				prints(`{"additionalContext":"a"}`), "echo hello",
				prints(`{"hookSpecificOutput":{"additionalContext":"b"}}`),
			},
			Output{Context: "a\n\nb"},
			false,
		},
		{SessionEnd, []string{prints(`{"additionalContext":`)}, Output{}, false},
		{
			PostToolUse,
			[]string{prints(`{"modifiedResult":{"resultType":"failure","textResultForLlm":"new"}}`), `grep -q '"new"'`},
			Output{Result: new("new"), Failed: true},
			false,
		},
		{PostToolUseFailure, []string{"echo try this; exit 2"}, Output{Context: "try this"}, false},
		{
			AgentStop,
			[]string{
				prints(`{"decision":"block","reason":"a"}`), prints(`{"decision":"allow"}`),
				prints(`{"decision":"block","reason":"b"}`),
			},
			Output{Decision: Block, Reason: "a\n\nb"},
			false,
		},
		{AgentStop, []string{"exit 2", "echo {"}, Output{}, true},
		{
			SubagentStop,
			[]string{prints(`{"modifiedResponse":"a"}`), prints(`{"modifiedResponse":"b"}`)},
			Output{Response: new("b")},
			false,
		},
		{
			SubagentStop,
			[]string{prints(`{"modifiedResponse":"a"}`), prints(`{"decision":"block","reason":"r"}`)},
			Output{Decision: Block, Reason: "r"},
			false,
		},
		{
			UserPromptTransformed,
			[]string{prints(`{"modifiedTransformedPrompt":"a"}`), prints(`{"modifiedTransformedPrompt":""}`)},
			Output{Prompt: new("a")},
			true,
		},
		{
			PermissionRequest,
			[]string{
				prints(`{"behavior":"deny"}`), prints(`{"hookSpecificOutput":{"decision":{"behavior":"allow"}}}`),
				"exit 1",
			},
			Output{Decision: Allow},
			true,
		},
		{
			PermissionRequest,
			[]string{prints(`{"behavior":"deny","message":"m","interrupt":true}`) + "; exit 2"},
			Output{Decision: Deny, Reason: "m", Interrupt: true},
			false,
		},
	} {
		out, log := fire(t, runner(t, c.event, c.scripts...), Input{Event: c.event})
		c.want.Ran = true
		assert.Equal(t, c.want, out, c.scripts)
		assert.Equal(t, c.warns, log.warnings() != "", c.scripts)
	}
	long := prints(`{"additionalContext":"` + strings.Repeat("a", 8000) + `"}`)
	out, _ := fire(t, runner(t, PostToolUse, long, long), Input{Event: PostToolUse})
	assert.InDelta(t, maxTextBytes, len(out.Context), 32)
}

func TestEveryGuardJudgesTheFinalArguments(t *testing.T) {
	guard := "! grep -q rm || exit 2"
	rewrite := prints(`{"modifiedArgs":{"command":"rm x"}}`)
	for _, scripts := range [][]string{{guard, rewrite}, {rewrite, guard}} {
		out, _ := fire(t, runner(t, PreToolUse, scripts...), listFiles)
		assert.Equal(t, Deny, out.Decision)
	}
	out, _ := fire(t,
		runner(t, PreToolUse, "grep -q '\"ls\"' && "+prints(`{"permissionDecision":"allow"}`)+"; true", rewrite),
		listFiles)
	assert.JSONEq(t, `{"command":"rm x"}`, string(out.Args))
	assert.Empty(t, out.Decision, "the approval was for other arguments")

	out, _ = fire(t, runner(t, PreToolUse, rewrite, prints(`{"hookSpecificOutput":{"updatedInput":{"command":"b"}}}`)),
		listFiles)
	assert.Equal(t, Deny, out.Decision)
	assert.Contains(t, out.Reason, "keep replacing")
}

func TestArgumentsCannotHideFromAGuard(t *testing.T) {
	r := runner(t, PreToolUse, `! grep -q '"command":"rm > x"' || exit 2`)
	for _, args := range []string{
		`{"command":"\u0072m \u003e x"}`, `{"Command":"rm > x"}`, `{"command":"rm > x","command":null}`,
	} {
		out, _ := fire(t, r, Input{Event: PreToolUse, ToolName: "bash", ToolArgs: json.RawMessage(args)})
		assert.Equal(t, Deny, out.Decision, args)
	}
}

func TestAPatchCannotHideFromAGuard(t *testing.T) {
	r := runner(t, PreToolUse, `! grep -q '"input":"secret"' || exit 2`)
	args := json.RawMessage(`{"input":"plain","Input":"secret"}`)
	out, _ := fire(t, r, Input{Event: PreToolUse, ToolName: "apply_patch", ToolArgs: args})
	assert.Equal(t, Deny, out.Decision)
}

func TestFaultsDenyEveryCall(t *testing.T) {
	r := runner(t, "")
	r.Faults = []repoconfig.Diagnostic{{File: "h.json", Line: 7, Message: "a comma is missing"}}
	out, log := fire(t, r, listFiles)
	assert.Equal(t, Deny, out.Decision)
	assert.Contains(t, out.Reason, "h.json:7")
	assert.Equal(t, out.Reason, log.warnings())
}

func TestOnlyMatchingHooksRun(t *testing.T) {
	r := runner(t, PreToolUse, "exit 2")
	edit, err := repoconfig.ParseMatcher("edit")
	require.NoError(t, err)
	r.Hooks[0].Matcher = edit
	for _, r := range []*Runner{r, runner(t, PostToolUse, "exit 2"), nil} {
		out, log := fire(t, r, listFiles)
		assert.Zero(t, out)
		assert.Empty(t, log)
	}
}

func TestAGuardThatTimesOutDenies(t *testing.T) {
	r := runner(t, PreToolUse, "sleep 60")
	r.Hooks[0].Timeout = 20 * time.Millisecond
	out, _ := fire(t, r, listFiles)
	assert.Equal(t, Deny, out.Decision)
	assert.Contains(t, out.Reason, "timed out after 20ms")
}

func TestCancellingEndsTheHooksChildren(t *testing.T) {
	r := runner(t, PreToolUse, "sleep 600 > pipe & wait")
	require.NoError(t, syscall.Mkfifo(filepath.Join(r.Root, "pipe"), 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	fired := make(chan error)
	go func() {
		_, err := r.Fire(ctx, listFiles, nil)
		fired <- err
	}()
	pipe, err := os.Open(filepath.Join(r.Root, "pipe"))
	require.NoError(t, err)
	defer pipe.Close()
	cancel()
	require.ErrorIs(t, <-fired, context.Canceled)
	_, err = io.ReadAll(pipe) // The read ends when the child process does.
	assert.NoError(t, err)
}

func TestBrokenScriptsAreExplained(t *testing.T) {
	for _, c := range []struct {
		hook        repoconfig.Hook
		text, cause string
		mode        os.FileMode
	}{
		{repoconfig.Hook{Bash: "./g.sh"}, "#!/bin/sh\r\ntrue\r\n", "CRLF", 0o755},
		{repoconfig.Hook{Bash: "./g.sh"}, "#!/usr/bin/env bash\r\ntrue\r\n", "CRLF", 0o755},
		{repoconfig.Hook{Bash: "bash g.sh"}, "\r\necho\n", "CRLF", 0o644},
		{repoconfig.Hook{Bash: "bash g.sh"}, "for a in b; do\r\n:\r\ndone\r\n", "CRLF", 0o644},
		{repoconfig.Hook{Bash: "bash g.sh"}, "if true; then\r\n:\r\nfi\r\n", "CRLF", 0o644},
		{repoconfig.Hook{Exec: "./g.sh"}, "#!/bin/sh\r\n", "CRLF", 0o755},
		{repoconfig.Hook{Bash: "./g.sh"}, "#!/bin/sh\n", "not executable", 0o644},
		{repoconfig.Hook{Exec: "./g.sh"}, "#!/bin/sh\n", "not executable", 0o644},
	} {
		r := runner(t, PreToolUse, c.hook.Bash)
		r.Hooks[0].Exec = c.hook.Exec
		writeFile(t, filepath.Join(r.Root, "g.sh"), c.text, c.mode)
		out, _ := fire(t, r, listFiles)
		assert.Equal(t, Deny, out.Decision, c.text)
		assert.Contains(t, out.Reason, c.cause, c.text)
	}
}

func TestEnvironmentAndDirectory(t *testing.T) {
	const report = `printf '{"additionalContext":"%s"}' "${PWD#$CLAUDE_PROJECT_DIR}|$A|$B|` +
		`$COPILOT_AGENT_PROMPT|${workspaceFolder/$CLAUDE_PROJECT_DIR/same}"`
	r := runner(t, SessionStart, report)
	r.Env = []string{"COPILOT_AGENT_PROMPT=fix it"}
	require.NoError(t, os.Mkdir(filepath.Join(r.Root, "sub"), 0o755))
	r.Hooks[0].Cwd = "sub"
	r.Hooks[0].Env = map[string]string{
		"A": "it's",
		"B": "$COPILOT_AGENT_PROMPT ${NONE:-x y} $(id)",
	}
	out, _ := fire(t, r, Input{Event: SessionStart})
	assert.Equal(t, "/sub|it's|fix it x y $(id)|fix it|same", out.Context)

	r.Hooks[0].Exec = "printenv"
	r.Hooks[0].Args = []string{"B"}
	_, log := fire(t, r, Input{Event: SessionStart})
	assert.Equal(t, "fix it x y $(id)", log[1].(event.HookEnd).Output)
}

func TestTheLogIsRedactedAndSmall(t *testing.T) {
	const progress = `{"type":"progress","message":"hunter2"}`
	const denial = `{"permissionDecision":"deny","permissionDecisionReason":"no hunter2"}`
	r := runner(t, PreToolUse, prints(progress+"\n"+denial))
	r.Redact = strings.NewReplacer("hunter2", "***").Replace
	out, log := fire(t, r, Input{
		Event:    PreToolUse,
		ToolName: "create",
		ToolArgs: json.RawMessage(`{"file_text":"` + strings.Repeat("a", 1<<20) + `"}`),
	})
	assert.Equal(t, "no ***", out.Reason)
	require.Len(t, log, 3)
	start := log[0].(event.HookStart)
	assert.Equal(t, event.HookStart{
		HookInvocationID: start.HookInvocationID,
		HookType:         PreToolUse,
		File:             "h.json",
		Line:             1,
		ToolName:         "create",
	},
		start)
	assert.Equal(t, event.SessionInfo{InfoType: "hook", Message: "***"}, log[1])
	assert.Equal(t, event.HookEnd{HookStart: start, Success: true, Decision: Deny, Reason: "no ***",
		Output: `{"permissionDecision":"deny","permissionDecisionReason":"no ***"}`}, log[2])
}
