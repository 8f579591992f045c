package pages

import (
	"time"

	"github.com/handoff/handoff/internal/event"
)

// setupStep is one of the repository's setup steps. Its Outcome is empty while it runs.
type setupStep struct{ event.SetupStepFinished }

// Mark returns the step's class in the style sheet.
func (s setupStep) Mark() string {
	return map[string]string{"": "call running", "success": "passed", "failure": "failed"}[s.Outcome]
}

// Result returns the step's duration or outcome as text.
func (s setupStep) Result() string {
	took := (time.Duration(s.Milliseconds) * time.Millisecond).Round(100 * time.Millisecond).String()
	return map[string]string{"success": took, "failure": "failed after " + took, "skipped": "skipped"}[s.Outcome]
}

func (t *timeline) followSetup(e event.Event) {
	event.On(e, func(p event.SetupStepStarted) {
		t.settingUp = t.newEntry(e)
		t.settingUp.Setup = &setupStep{event.SetupStepFinished{Name: p.Name}}
	})
	event.On(e, func(p event.SetupStepFinished) {
		if t.settingUp == nil || t.settingUp.Setup.Name != p.Name {
			t.settingUp = t.newEntry(e)
		}
		t.markChanged(t.settingUp).Setup = &setupStep{p}
		t.settingUp = nil
	})
}
