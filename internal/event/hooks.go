package event

// HookStart records that a hook is about to run. The hook's input is omitted, because the log already has the call.
type HookStart struct {
	HookInvocationID string `json:"hookInvocationId"`
	// HookType is the event's camelCase name.
	HookType string `json:"hookType"`
	// File and Line say where the hook is defined.
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	ToolName string `json:"toolName,omitempty"`
}

// HookEnd records how a hook answered. Success means that the hook worked, even if its decision was to deny.
type HookEnd struct {
	HookStart
	Success  bool   `json:"success"`
	Decision string `json:"decision,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// Output is what the hook printed, shortened.
	Output string     `json:"output,omitempty"`
	Error  *HookError `json:"error,omitempty"`
}

// HookError says why a hook failed.
type HookError struct {
	Message string `json:"message"`
}

func (HookStart) EventType() string { return "hook.start" }
func (HookEnd) EventType() string   { return "hook.end" }
