package store

import "time"

// TriggerSettings are a repository's own words for calling the agent. A nil field has the default,
// and an empty one is switched off. Its JSON tags are a storage format.
type TriggerSettings struct {
	OwnLabel    *string   `json:"label,omitempty"`
	OwnMentions *[]string `json:"mentions,omitempty"`
	// LabelSince is when the label last changed. Labelling from before it starts no task.
	LabelSince time.Time `json:"label_since,omitzero"`
}

// Label returns the label that hands an issue over, or "".
func (t TriggerSettings) Label() string {
	if t.OwnLabel == nil {
		return "handoff"
	}
	return *t.OwnLabel
}

// Mentions returns the words that call the agent, besides the names of its accounts.
func (t TriggerSettings) Mentions() []string {
	if t.OwnMentions == nil {
		return []string{"/handoff", "@copilot"}
	}
	return *t.OwnMentions
}
