package event

// CompactionStart records that the conversation is about to be summarised.
type CompactionStart struct {
	Trigger string `json:"trigger"`
}

// CompactionComplete shortens what the model is sent from here on. The log itself keeps everything.
type CompactionComplete struct {
	Success             bool  `json:"success"`
	PreCompactionTokens int64 `json:"preCompactionTokens"`
	// KeptMessages is how many of the newest messages are left unchanged.
	KeptMessages int `json:"keptMessages"`
	// SummaryContent replaces the older messages, except those that people wrote. If it is empty, the older messages
	// stay and only their tool output is cleared.
	SummaryContent string `json:"summaryContent,omitempty"`
}

func (CompactionStart) EventType() string    { return "session.compaction_start" }
func (CompactionComplete) EventType() string { return "session.compaction_complete" }
