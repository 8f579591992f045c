package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
)

// The kinds of engine.
const (
	ClaudeCode = "claude-code"
	Codex      = "codex"
	// Other is any other program that speaks the Agent Client Protocol.
	Other = "acp"
)

// Kinds lists the values of Engine.Kind.
var Kinds = []string{ClaudeCode, Codex, Other}

// placeholderKey satisfies a program that wants a key. The gateway ignores it.
const placeholderKey = "handoff-adds-the-key"

// kind is what Handoff knows about one vendor's program.
type kind struct {
	// format is the wire format that it needs, or empty for any.
	format string
	// transcripts is the folder, in its state directory, of the files from which it resumes a conversation.
	transcripts string
	// takesInstructions means that it adds a session's systemPrompt to its own.
	takesInstructions bool
	configure         func(launch) setup
}

// launch is what a program must be told.
type launch struct {
	gateway, dir, root string
	model              agent.Model
}

// setup is how it is told: by variables, by files in its state directory, and by a session's _meta and mode.
type setup struct {
	mode  string
	env   []string
	files map[string]string
	meta  map[string]any
}

var kinds = map[string]kind{
	ClaudeCode: {format: model.Anthropic, transcripts: "projects", takesInstructions: true, configure: claudeCode},
	Codex:      {format: model.OpenAIResponses, transcripts: "sessions", takesInstructions: true, configure: codex},
	Other:      {configure: other},
}

// CheckModel returns an error unless an engine of the kind can talk to a model whose server has the wire formats.
func CheckModel(engine, kind, modelName string, formats []string) error {
	needed := kinds[kind].format
	if needed == "" || slices.Contains(formats, needed) {
		return nil
	}
	return wrongProvider("the engine "+engine, needed, modelName)
}

func wrongProvider(engine, needed, modelName string) error {
	return fault.Permanent("Use another model or engine, or correct the model's provider in Settings.",
		"%s needs a model whose provider is %s, which %s is not", engine, needed, modelName)
}

func claudeCode(l launch) setup {
	env := []string{
		"CLAUDE_CONFIG_DIR=" + l.dir, "ANTHROPIC_BASE_URL=" + l.gateway, "ANTHROPIC_API_KEY=" + placeholderKey,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1", "IS_SANDBOX=1",
		// The gateway takes only streams, and Handoff waits out a longer outage itself.
		"CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK=1", "CLAUDE_CODE_MAX_RETRIES=4",
		"CLAUDE_CODE_EAGER_FLUSH=1", // Its transcript is then whole when it answers.
	}
	for _, use := range []string{"MODEL", "DEFAULT_OPUS_MODEL", "DEFAULT_SONNET_MODEL", "DEFAULT_HAIKU_MODEL"} {
		env = append(env, "ANTHROPIC_"+use+"="+l.model.AtProvider)
	}
	if l.model.Effort != "" {
		env = append(env, "CLAUDE_CODE_EFFORT_LEVEL="+l.model.Effort)
	}
	// In any other mode it spends calls of the model, or questions, on deciding what its tools may do.
	return setup{
		env:  env,
		mode: "bypassPermissions",
		meta: map[string]any{"claudeCode": map[string]any{"options": map[string]any{
			// With no source of settings, it loads no hooks, MCP servers or instructions from the work tree.
			"settingSources":  []string{},
			"strictMcpConfig": true,
			// The first runs at the provider, and the others expect a terminal that stays open.
			"disallowedTools": []string{
				"WebSearch",
				"AskUserQuestion",
				"EnterPlanMode",
				"ExitPlanMode",
				"ScheduleWakeup",
			},
		}}},
	}
}

func codex(l launch) setup {
	config := []string{
		"model = " + strconv.Quote(l.model.AtProvider),
		fmt.Sprint("model_context_window = ", l.model.Window),
		`model_provider = "handoff"`,
		`web_search = "disabled"`,
		"project_doc_max_bytes = 0",
		"analytics.enabled = false",
		"features.plugins = false",
		// In an untrusted project it loads no hooks or MCP servers from the work tree.
		fmt.Sprintf(`projects.%q.trust_level = "untrusted"`, l.root),
		fmt.Sprintf(`model_providers.handoff = {name = "Handoff", base_url = %q, wire_api = "responses", `+
			`request_max_retries = 2, stream_max_retries = 1}`, l.gateway+"/v1"),
	}
	if l.model.Effort != "" {
		config = append(config, "model_reasoning_effort = "+strconv.Quote(l.model.Effort))
	}
	return setup{
		// Its own sandbox cannot run inside Handoff's.
		env:   []string{"CODEX_HOME=" + l.dir, "INITIAL_AGENT_MODE=agent-full-access", "NO_BROWSER=1"},
		files: map[string]string{"config.toml": strings.Join(config, "\n") + "\n"},
	}
}

func other(l launch) setup {
	return setup{env: []string{
		"HANDOFF_MODEL=" + l.model.AtProvider,
		"ANTHROPIC_BASE_URL=" + l.gateway, "ANTHROPIC_API_KEY=" + placeholderKey,
		"OPENAI_BASE_URL=" + l.gateway + "/v1", "OPENAI_API_KEY=" + placeholderKey,
	}}
}
