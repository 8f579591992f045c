package event

import "strings"

// OpinionAgentPrefix starts the AgentID of a second opinion's events. Each run has an ID of its own. They have the
// form of a sub-agent's events, but no agent called it, and they are no part of any agent's conversation.
const OpinionAgentPrefix = "second-opinion-"

// FromSecondOpinion reports whether the event is part of a second opinion's work.
func (e Event) FromSecondOpinion() bool { return strings.HasPrefix(e.AgentID, OpinionAgentPrefix) }

// Opinion is what the second opinion concluded about a commit. The next review starts from it.
type Opinion struct {
	Commit string `json:"commit"`
	// Base is the commit at which the reviewed diff starts.
	Base string `json:"base"`
	// DescriptionHash stands for the author's description, as the reviewer read it.
	DescriptionHash string `json:"descriptionHash,omitempty"`
	// Findings includes those of earlier reviews.
	Findings []OpinionFinding `json:"findings,omitempty"`
	// NotReviewed is the reviewer's account of what it left out.
	NotReviewed string `json:"notReviewed,omitempty"`
	// Failure says why the reviewer reached no conclusion.
	Failure string `json:"failure,omitempty"`
}

// OpinionFinding is a problem that the second opinion reported.
type OpinionFinding struct {
	// ID counts a task's findings from 1.
	ID     int    `json:"id"`
	Kind   string `json:"kind"`
	Path   string `json:"path"`
	Line   int    `json:"line"`
	Reason string `json:"reason"`
	// LineHash stands for the line's text, by which the line is found again after it has moved.
	LineHash string `json:"lineHash,omitempty"`
	Fixed    bool   `json:"fixed,omitempty"`
}

func (Opinion) EventType() string { return "task.second_opinion" }
