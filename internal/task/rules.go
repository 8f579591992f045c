package task

import (
	"cmp"
	"encoding/json"
	"slices"
)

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
	// BranchPrefix starts the names of new branches. Empty means DefaultBranchPrefix.
	BranchPrefix string `json:"branch_prefix,omitempty"`
	// SignOff makes the requester the author of each commit, and adds their Signed-off-by line.
	SignOff bool `json:"sign_off,omitempty"`
	// Tools validate the change before review.
	Tools Tools `json:"enabled_tools"`
	// Model, Effort and Agent are the defaults for new tasks. Effort is only for tasks that name no other model.
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
	Agent  string `json:"agent,omitempty"`
	// ReviewModel is the model of the second opinion. Empty means the reviewer profile's, or else the task's.
	ReviewModel string `json:"review_model,omitempty"`
	// Engine is the default for new tasks. Empty means the built-in agent.
	Engine string `json:"engine,omitempty"`
}

// UnmarshalJSON gives the free tools to rules that were stored before there were tools.
func (r *Rules) UnmarshalJSON(document []byte) error {
	type plain Rules
	r.Tools = FreeTools()
	return json.Unmarshal(document, (*plain)(r))
}

// Prefix returns the start of the names of the branches that Handoff creates.
func (r Rules) Prefix() string { return cmp.Or(r.BranchPrefix, DefaultBranchPrefix) }

// takeRules replaces the task's rules. The prefix stays, because the task keeps the branch that was named with it.
func (c *change) takeRules(current Rules) {
	current.BranchPrefix = c.Rules.BranchPrefix
	c.Rules = current
	c.forgetDisabledTools()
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

// expirePins has the next session read the rules again. A test of the setup steps is about one commit, so it keeps its
// pins.
func (c *change) expirePins() { c.PinsExpired = len(c.Pins) > 0 && !c.TestsSetup() }

// NeedsPins reports whether the rules must be read again before the agent or the checks run.
func (t Task) NeedsPins() bool { return t.PinsExpired && t.NeedsSession() }

// Repinned replaces expired pins with the default branches' newest commits.
type Repinned struct{ Pins []Pin }

func (f Repinned) apply(c *change) error {
	if !c.NeedsPins() {
		return ErrStale
	}
	if !slices.Equal(c.Pins, f.Pins) || c.countFlags(SetupFailed) > 0 {
		c.BaseFailures = nil // They were seen in what may now be another environment.
	}
	c.Pins = f.Pins
	c.PinsExpired = false
	return nil
}

// WritesSARIF reports whether one of the checks is a code scanner.
func (r Rules) WritesSARIF() bool {
	return slices.ContainsFunc(r.Checks, func(check Check) bool { return check.SARIF != "" })
}
