package api

import (
	"encoding/json"
)

// AgentOptions is the part of a submission that has the Copilot SDK's names. The agent package validates it.
//
//nolint:lll // A struct tag cannot be split.
type AgentOptions struct {
	CustomAgents     json.RawMessage `json:"customAgents,omitempty" doc:"A list of agents for this task alone"`
	Agent            json.RawMessage `json:"agent,omitempty" doc:"The same as custom_agent"`
	SkillDirectories json.RawMessage `json:"skillDirectories,omitempty" doc:"A list of folders in the repository"`
	DisabledSkills   json.RawMessage `json:"disabledSkills,omitempty" doc:"A list of names"`
	AvailableTools   json.RawMessage `json:"availableTools,omitempty" doc:"A list of names"`
	ExcludedTools    json.RawMessage `json:"excludedTools,omitempty" doc:"A list of names"`
	DefaultAgent     json.RawMessage `json:"defaultAgent,omitempty" doc:"An object with excludedTools"`
	MCPServers       json.RawMessage `json:"mcpServers,omitempty" doc:"Servers by name, which the repository's policy binds"`
	SystemMessage    json.RawMessage `json:"systemMessage,omitempty" doc:"An object with mode and content"`
}

// encode returns the options as one object, or nil if there is none.
func (o AgentOptions) encode() (json.RawMessage, error) {
	encoded, err := json.Marshal(o)
	if string(encoded) == "{}" {
		return nil, nil
	}
	return encoded, err
}

func given(field json.RawMessage) bool { return field != nil && string(field) != "null" }
