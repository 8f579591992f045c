package event

// SubagentSelected says that a custom agent leads the session. Tools is null for all of them.
type SubagentSelected struct {
	AgentName        string   `json:"agentName"`
	AgentDisplayName string   `json:"agentDisplayName"`
	Tools            []string `json:"tools"`
}

// SubagentDeselected says that the custom agent's run is over.
type SubagentDeselected struct{}

// Subagent names one run of a sub-agent. ToolCallID is its caller's call of the task tool.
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

// SubagentFailed is the last event of a sub-agent that did not.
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
