package event

// SubagentSelected records that the main agent uses a custom profile. Tools is null if the profile allows every tool.
type SubagentSelected struct {
	AgentName        string   `json:"agentName"`
	AgentDisplayName string   `json:"agentDisplayName"`
	Tools            []string `json:"tools"`
}

// SubagentDeselected records that the main agent no longer uses the custom profile.
type SubagentDeselected struct{}

// Subagent identifies one run of a sub-agent. ToolCallID is the call of the task tool that started the run.
type Subagent struct {
	ToolCallID       string `json:"toolCallId"`
	AgentName        string `json:"agentName"`
	AgentDisplayName string `json:"agentDisplayName"`
	Model            string `json:"model,omitempty"`
}

// SubagentStarted is a sub-agent's first event.
type SubagentStarted struct {
	Subagent
	AgentDescription string `json:"agentDescription"`
}

// SubagentCompleted is the last event of a sub-agent that answered.
type SubagentCompleted struct {
	Subagent
	DurationMs     int64 `json:"durationMs"`
	TotalTokens    int64 `json:"totalTokens"`
	TotalToolCalls int   `json:"totalToolCalls"`
}

// SubagentFailed is the last event of a sub-agent that ended without an answer.
type SubagentFailed struct {
	SubagentCompleted
	Error string `json:"error"`
}

// SkillInvoked records that a skill's text entered the conversation.
type SkillInvoked struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

func (SubagentSelected) EventType() string   { return "subagent.selected" }
func (SubagentDeselected) EventType() string { return "subagent.deselected" }
func (SubagentStarted) EventType() string    { return "subagent.started" }
func (SubagentCompleted) EventType() string  { return "subagent.completed" }
func (SubagentFailed) EventType() string     { return "subagent.failed" }
func (SkillInvoked) EventType() string       { return "skill.invoked" }
