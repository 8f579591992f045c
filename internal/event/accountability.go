package event

import "encoding/json"

// PersonActed is a person's action that has no event of its own. Text follows their name.
type PersonActed struct {
	By     string `json:"by"`
	Action string `json:"action"`
	Text   string `json:"text"`
}

// Terms are what an agent ran under, each time that it started or resumed.
type Terms struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	// Profile is the leading agent's file, or empty for the default agent.
	Profile      string `json:"profile,omitempty"`
	ProfileLevel string `json:"profileLevel,omitempty"`
	// Rules are the repository's checks, permissions and limits.
	Rules  json.RawMessage `json:"rules"`
	Policy []Term          `json:"policy"`
}

// Term is one setting of the policy in force, and the level that it came from.
type Term struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	From  string `json:"from"`
}

func (PersonActed) EventType() string { return "task.person_acted" }
func (Terms) EventType() string       { return "task.terms" }
