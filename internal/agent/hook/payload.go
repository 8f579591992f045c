package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/handoff/handoff/internal/plainjson"
	"github.com/handoff/handoff/internal/repoconfig"
)

type object = map[string]any

// payload returns a hook's JSON input. A hook that spells its event in PascalCase gets snake_case keys, and
// others get camelCase.
func (f *firing) payload(h repoconfig.Hook) ([]byte, error) {
	fields := f.eventFields()
	fields["sessionId"] = f.runner.SessionID
	fields["cwd"] = f.runner.Root
	fields["timestamp"] = time.Now().UnixMilli()
	switch f.in.Event {
	case AgentStop, SubagentStart, SubagentStop, PreCompact:
		path, err := f.transcript()
		if err != nil {
			// Only warn. Most hooks never read the transcript, and a stop hook must still be able to keep
			// the agent working.
			f.warn(f.forLog(fmt.Sprintf("%s gets no transcript: %v.", name(h), err)))
		}
		fields["transcriptPath"] = path
	}
	if h.Type == clientType {
		f.addClientFields(fields)
	}
	if h.Pascal {
		fields = pascalStyle(fields)
		fields["hook_event_name"] = h.Spelling
		fields["timestamp"] = time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
		if _, aboutTool := fields["tool_name"]; aboutTool {
			fields["tool_name"] = repoconfig.ClaudeName(f.in.ToolName)
		}
	}
	encoded, err := plainjson.Marshal(fields)
	return append(encoded, '\n'), err
}

func (f *firing) eventFields() object {
	in := f.in
	switch in.Event {
	case SessionStart:
		return withOptional(object{"source": in.Source}, "initialPrompt", in.Prompt)
	case SessionEnd:
		return object{"reason": in.Reason}
	case UserPromptSubmitted:
		return object{"prompt": in.Prompt}
	case UserPromptTransformed:
		return object{"prompt": in.Prompt, "transformedPrompt": cmp.Or(f.transformed, &in.Prompt)}
	case PreToolUse:
		return object{"toolName": in.ToolName, "toolArgs": plainArguments(in.ToolArgs)}
	case PostToolUse:
		result := object{"resultType": "success", "textResultForLlm": in.ToolResult}
		return object{"toolName": in.ToolName, "toolArgs": plainArguments(in.ToolArgs), "toolResult": result}
	case PostToolUseFailure:
		return object{"toolName": in.ToolName, "toolArgs": plainArguments(in.ToolArgs), "error": in.Error}
	case PermissionRequest:
		return object{"toolName": in.ToolName, "toolInput": plainArguments(in.ToolArgs)}
	case AgentStop:
		return object{"stopReason": "end_turn", "stop_hook_active": in.StopHookActive}
	case SubagentStart:
		fields := withOptional(object{"agentName": in.AgentName}, "agentDisplayName", in.AgentDisplayName)
		return withOptional(fields, "agentDescription", in.AgentDescription)
	case SubagentStop:
		return withOptional(object{
			"agentId": in.AgentID, "agentType": in.AgentName, "agentName": in.AgentName, "response": in.Response,
			"stopReason": "end_turn", "stop_hook_active": in.StopHookActive,
		}, "agentDisplayName", in.AgentDisplayName)
	case ErrorOccurred:
		return object{
			"error":        object{"message": in.Error, "name": "Error"},
			"errorContext": in.ErrorContext,
			"recoverable":  in.Recoverable,
		}
	case PreCompact:
		return object{"trigger": in.Trigger, "customInstructions": ""}
	case Notification:
		return object{
			"hook_event_name":   "Notification",
			"message":           in.Message,
			"notification_type": in.NotificationType,
		}
	}
	return object{}
}

func withOptional(fields object, key, value string) object {
	if value != "" {
		fields[key] = value
	}
	return fields
}

// plainArguments decodes the arguments, so that an escape such as \u0072m cannot slip past a guard's grep.
func plainArguments(arguments json.RawMessage) any {
	if len(arguments) == 0 {
		return object{}
	}
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	var decoded any
	if decoder.Decode(&decoded) != nil {
		return string(arguments)
	}
	return decoded
}

// pascalStyle renames a payload's keys for a hook that spells its event in PascalCase.
func pascalStyle(fields object) object {
	renamed := object{}
	for key, value := range fields {
		switch key {
		case "toolArgs":
			key = "tool_input"
		case "response":
			key = "last_assistant_message"
		case "toolResult":
			value = pascalStyle(value.(object))
		}
		renamed[snakeCase(key)] = value
	}
	return renamed
}

func snakeCase(camel string) string {
	var snake strings.Builder
	for _, c := range camel {
		if unicode.IsUpper(c) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(c))
	}
	return snake.String()
}
