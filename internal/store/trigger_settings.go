package store

import (
	"slices"
	"time"
)

// TriggerSettings are a repository's own label and mentions that call the agent. A nil field means the default, and an
// empty one switches that trigger off. Its JSON tags are a storage format.
type TriggerSettings struct {
	OwnLabel    *string   `json:"label,omitempty"`
	OwnMentions *[]string `json:"mentions,omitempty"`
	// LabelSince is when the label was last changed. An issue that was labelled before then starts no task.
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

// HasOwnMentions reports whether someone has chosen other mentions than the default ones.
func (t TriggerSettings) HasOwnMentions() bool {
	return !slices.Equal(t.Mentions(), TriggerSettings{}.Mentions())
}
