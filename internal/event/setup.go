package event

// SetupStepStarted means that one of the repository's setup steps is running.
type SetupStepStarted struct {
	Name string `json:"name"`
}

// SetupStepFinished records how a setup step ended. Outcome says whether it succeeded, failed or was skipped.
type SetupStepFinished struct {
	Name         string `json:"name"`
	Outcome      string `json:"outcome"`
	Output       string `json:"output,omitempty"`
	Milliseconds int64  `json:"durationMs"`
}

func (SetupStepStarted) EventType() string  { return "task.setup_step_started" }
func (SetupStepFinished) EventType() string { return "task.setup_step_finished" }
