package event

// Rewound takes the conversation back to just before a turn of the main agent. The log keeps everything.
type Rewound struct {
	BeforeTurn int `json:"beforeTurn"`
	// Files is true if the files were restored too, and false if only the conversation was rewound.
	Files    bool          `json:"files"`
	Restored []string      `json:"restored,omitempty"`
	Skipped  []SkippedFile `json:"skipped,omitempty"`
	By       string        `json:"by,omitempty"`
	// Commit is the commit with the restored files. Only a server sets it.
	Commit string `json:"commit,omitempty"`
}

// RewindUndone reverses the rewind that Timeline.Undoable returns. Its fields describe what the undo did.
type RewindUndone Rewound

// SkippedFile is a file that a rewind did not restore. Reason is one of the constants in package rewind.
type SkippedFile struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func (Rewound) EventType() string      { return "session.rewound" }
func (RewindUndone) EventType() string { return "session.rewind_undone" }
