package event

// CompactionStart records that the conversation is about to be summarised.
type CompactionStart struct {
	Trigger string `json:"trigger"`
}

// CompactionComplete shortens what the model is sent from here on. The log itself keeps everything.
type CompactionComplete struct {
	Success             bool  `json:"success"`
	PreCompactionTokens int64 `json:"preCompactionTokens"`
	// KeptMessages counts the newest messages, which stay as they are.
	KeptMessages int `json:"keptMessages"`
	// SummaryContent replaces the older ones, except what people wrote. Without it, only their tool output goes.
	SummaryContent string `json:"summaryContent,omitempty"`
}

func (CompactionStart) EventType() string    { return "session.compaction_start" }
func (CompactionComplete) EventType() string { return "session.compaction_complete" }
