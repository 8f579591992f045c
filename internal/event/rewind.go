package event

// Rewound takes the conversation back to just before a turn of the main agent. The log keeps everything.
type Rewound struct {
	BeforeTurn int `json:"beforeTurn"`
	// Files is false if only the conversation went back.
	Files    bool          `json:"files"`
	Restored []string      `json:"restored,omitempty"`
	Skipped  []SkippedFile `json:"skipped,omitempty"`
	By       string        `json:"by,omitempty"`
	// Commit holds the restored files, on a server.
	Commit string `json:"commit,omitempty"`
}

// RewindUndone takes back the rewind that Timeline.Undoable names. The fields tell what the undo did.
type RewindUndone Rewound

// SkippedFile is one that was left as it is. Its reasons are those of package rewind.
type SkippedFile struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func (Rewound) EventType() string      { return "session.rewound" }
func (RewindUndone) EventType() string { return "session.rewind_undone" }
