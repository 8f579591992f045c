package event

// SessionStart opens a log.
type SessionStart struct {
	SessionID string `json:"sessionId"`
	Version   int    `json:"version"`
	Producer  string `json:"producer"`
}

// SessionInfo tells people of a step that Handoff took. The model never sees it.
type SessionInfo struct {
	InfoType string `json:"infoType"`
	Message  string `json:"message"`
}

// SessionWarning tells people of something that went wrong without ending the work.
type SessionWarning struct {
	WarningType string `json:"warningType"`
	Message     string `json:"message"`
}

// WarningImages is the type of the warning that the model does not see the images that it is given.
const WarningImages = "images"

// WarningUnreadableImage is the type of the warning that an attached image cannot be decoded.
const WarningUnreadableImage = "unreadable_image"

// WarningWorkerLost is the type of the warning that a worker stopped answering while its agent was at work.
const WarningWorkerLost = "worker_lost"

// SessionError reports a fault.
type SessionError struct {
	ErrorType string `json:"errorType"`
	Message   string `json:"message"`
}

// PhaseChanged records that a task entered another phase of its lifecycle.
type PhaseChanged struct {
	Phase  string `json:"phase"`
	Reason string `json:"reason,omitempty"`
}

// CheckFinished is one check's result on one commit.
type CheckFinished struct {
	Name    string `json:"name"`
	Commit  string `json:"commit"`
	Source  string `json:"source"`
	Passed  bool   `json:"passed"`
	Outcome string `json:"outcome"`
	Output  string `json:"output,omitempty"`
	// Ignored means that the repository's settings ignore this check.
	Ignored bool `json:"ignored,omitempty"`
}

// FilesChanged records that a turn's checkpoint differs from the one before.
type FilesChanged struct {
	Tree string `json:"tree"`
}

func (SessionStart) EventType() string   { return "session.start" }
func (SessionInfo) EventType() string    { return "session.info" }
func (SessionWarning) EventType() string { return "session.warning" }
func (SessionError) EventType() string   { return "session.error" }
func (PhaseChanged) EventType() string   { return "task.phase_changed" }
func (CheckFinished) EventType() string  { return "task.check_finished" }
func (FilesChanged) EventType() string   { return "task.files_changed" }
