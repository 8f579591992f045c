package local

import "fmt"

const (
	// ResumedNotice is what an agent is told when its session is resumed in another process.
	ResumedNotice = "This session was resumed. Background processes are gone, and files may have changed since."
	// Briefing tells an agent where it works.
	Briefing = "You work directly on the user's files. Do not commit, push or change branches unless the task says so."
)

// briefing tells the model what is allowed, so that it need not find out by being refused.
func (o Options) briefing() string {
	text := Briefing
	if !o.Policy.AllowAllTools {
		text += "\nYou may read, and run commands that only read, such as ls and git diff."
		if len(o.Policy.Allow) > 0 {
			text += fmt.Sprintf(" Also allowed: %v.", o.Policy.Allow)
		}
		if o.Terminal != nil {
			text += " The user is asked about anything else."
		} else {
			text += " Anything else is refused."
		}
	}
	if len(o.Policy.Deny) > 0 {
		text += fmt.Sprintf("\nDenied: %v.", o.Policy.Deny)
	}
	return text
}
