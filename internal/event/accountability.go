package event

import "encoding/json"

// PersonActed records a person's action that has no event type of its own. Text is shown after the person's name.
type PersonActed struct {
	By     string `json:"by"`
	Action string `json:"action"`
	Text   string `json:"text"`
}

// Terms records the model, profile, rules and policy that an agent ran under. It is logged at each start and resume.
type Terms struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	// Profile is the file of the main agent's profile, or empty for the default agent.
	Profile      string `json:"profile,omitempty"`
	ProfileLevel string `json:"profileLevel,omitempty"`
	// Rules are the repository's checks, permissions and limits.
	Rules  json.RawMessage `json:"rules"`
	Policy []Term          `json:"policy"`
}

// Term is one policy setting that was in force. From names the level of policy that set it.
type Term struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	From  string `json:"from"`
}

func (PersonActed) EventType() string { return "task.person_acted" }
func (Terms) EventType() string       { return "task.terms" }
