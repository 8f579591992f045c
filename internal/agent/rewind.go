package agent

import (
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/event"
)

const (
	filesKept = "A person rewound this conversation to here, but kept the files. " +
		"They may hold changes from later turns that you no longer see, so read them before you rely on them."
	notRestored = "A person rewound this conversation and the files to here. These files were not restored, so read them before you rely on them:"
	notRedone   = "A person rewound your work and then undid that. These files are not as you left them, so read them before you rely on them:"
	// maxNamedFiles keeps a turn of many thousands from filling the context.
	maxNamedFiles = 50
)

// rewindNotices returns what the model has not yet heard of the rewinds and undos that stand in history.
func rewindNotices(history []event.Event) (notices []string) {
	for _, e := range slices.Backward(history) {
		if e.AgentID == "" && e.Type == (event.AssistantMessage{}).EventType() {
			break
		}
		event.On(e, func(p event.Rewound) {
			if p.Files {
				notices = append(notices, listFiles(notRestored, p.Skipped))
			} else {
				notices = append(notices, filesKept)
			}
		})
		event.On(e, func(p event.RewindUndone) { notices = append(notices, listFiles(notRedone, p.Skipped)) })
	}
	slices.Reverse(notices)
	return notices
}

func listFiles(intro string, files []event.SkippedFile) string {
	if len(files) == 0 {
		return ""
	}
	for _, file := range files[:min(len(files), maxNamedFiles)] {
		intro += fmt.Sprintf("\n- %q (%s)", file.Path, file.Reason)
	}
	if more := len(files) - maxNamedFiles; more > 0 {
		intro += fmt.Sprintf("\n- and %d more", more)
	}
	return intro
}

// nextTurn never uses a rewound turn's number again.
func (r *run) nextTurn() int {
	if r == r.main {
		return max(r.conv.turn, r.lastTurn) + 1
	}
	return r.conv.turn + 1
}
