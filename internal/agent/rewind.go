package agent

import (
	"fmt"

	"github.com/handoff/handoff/internal/event"
)

const (
	filesKept = "A person rewound this conversation to here, but kept the files. " +
		"They may hold changes from later turns that you no longer see, so read them before you rely on them."
	notRestored = "A person rewound this conversation and the files to here. These files were not restored, " +
		"so read them before you rely on them:"
	notRedone = "A person rewound your work and then undid that. These files are not as you left them, " +
		"so read them before you rely on them:"
	// maxNamedFiles limits the files listed in a notice, so that thousands of them cannot fill the context.
	maxNamedFiles = 50
)

// noteRewinds collects the notices about rewinds and undos, and drops them once the model has replied.
func (h *History) noteRewinds(e event.Event) {
	if e.AgentID == "" && event.Is[event.AssistantMessage](e) {
		h.rewindNotices = nil
	}
	event.On(e, func(p event.Rewound) {
		if p.Files {
			h.rewindNotices = append(h.rewindNotices, listFiles(notRestored, p.Skipped))
		} else {
			h.rewindNotices = append(h.rewindNotices, filesKept)
		}
	})
	event.On(e, func(p event.RewindUndone) {
		h.rewindNotices = append(h.rewindNotices, listFiles(notRedone, p.Skipped))
	})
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

// nextTurn returns the number of the agent's next turn. The numbers of rewound turns are never reused.
func (r *run) nextTurn() int {
	if r.isMain() {
		return max(r.conv.turn, r.team.history.lastTurn) + 1
	}
	return r.conv.turn + 1
}
