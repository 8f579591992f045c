package task

// DefaultMaxAttempts lets the agent revise once.
const DefaultMaxAttempts = 2

// Rules are a copy of the repository's settings, taken when work on a person's request began.
type Rules struct {
	Checks      []Check     `json:"checks,omitempty"`
	MaxAttempts int         `json:"max_attempts"`
	Permissions Permissions `json:"permissions,omitzero"`
	Limits      Limits      `json:"limits,omitzero"`
	// PlanFirst is the default for new tasks.
	PlanFirst bool `json:"plan_first,omitempty"`
	// PushApproval is ApproveRisky, ApproveAlways or ApproveNever. A push uses the repository's current setting, not
	// the task's copy.
	PushApproval string `json:"push_approval,omitempty"`
}

// Permissions are patterns for tool calls. A call that matches no pattern is allowed.
type Permissions struct {
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	Ask   []string `json:"ask,omitempty"`
}

// Limits bound the agent each time that it starts or resumes. Zero means the default for Turns, and no limit otherwise.
type Limits struct {
	Turns   int   `json:"turns,omitempty"`
	Minutes int   `json:"minutes,omitempty"`
	Tokens  int64 `json:"tokens,omitempty"`
}

// Pin is the commit of a default branch that rules are read from.
type Pin struct {
	// Level is "organization" or "enterprise", or empty for the task's own repository.
	Level string `json:"level,omitempty"`
	Repo  string `json:"repo"`
	Ref   string `json:"ref"`
	SHA   string `json:"sha"`
}
