package local

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/local/recording"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

const (
	ignoredNote = "Files that git ignores are left out: they are neither recorded nor restored."
	sharedNote  = "An edit of yours counts as the agent's if you made it while one of its commands ran. " +
		"--undo and --recover bring it back."
)

var skipReasons = map[string]string{
	rewind.UserModified: "someone else has changed it",
	rewind.TooLarge:     fmt.Sprintf("it is over %d MB", rewind.MaxFileBytes>>20),
	rewind.TooManyFiles: fmt.Sprintf("its turn changed over %d files", rewind.MaxFiles),
	rewind.OnlyCopy:     "it may be the only copy of a file that cannot be put back",
}

// rewindReport describes a rewind or an undo, planned or done. It is also the command's JSON output.
type rewindReport struct {
	SessionID  string              `json:"session_id"`
	BeforeTurn int                 `json:"before_turn"`
	Files      bool                `json:"files"`
	Undo       bool                `json:"undo"`
	DryRun     bool                `json:"dry_run"`
	Restored   []string            `json:"restored"`
	Skipped    []event.SkippedFile `json:"skipped"`
	Unrecorded []int               `json:"unrecorded_turns,omitempty"`
	Diff       string              `json:"diff,omitempty"`
	// Removed lists the paths in Restored that were restored by deleting them.
	Removed []string `json:"removed,omitempty"`
	// FilesOnly marks an undo made after the next turn began, which restores the files but not the conversation.
	FilesOnly bool `json:"files_only,omitempty"`
	// Warning is set if a restored file had changed while a command ran, so that the change might have been a person's.
	Warning string `json:"warning,omitempty"`
}

func (p *rewindReport) set(restore []rewind.Change, skipped []rewind.Skip, steps []recording.Step) {
	p.Restored = []string{}
	p.Removed = []string{}
	p.Skipped = []event.SkippedFile{}
	for _, change := range restore {
		p.Restored = append(p.Restored, change.Path)
		if !change.After.Exists() {
			p.Removed = append(p.Removed, change.Path)
		}
	}
	for _, skip := range skipped {
		p.Skipped = append(p.Skipped, event.SkippedFile(skip))
	}
	p.Warning = ""
	for _, step := range steps {
		for _, change := range step.Changes {
			_, isRestored := slices.BinarySearch(p.Restored, change.Path)
			if isRestored && step.Number != 0 && !step.ByFileTools {
				p.Warning = sharedNote
			}
		}
	}
}

func (r *rewinder) show(report rewindReport, preview bool) {
	if r.JSON {
		r.out.printJSON(report)
		return
	}
	say := func(format string, args ...any) { r.out.print(r.Stdout, fmt.Sprintf(format, args...)) }
	restored := "Restored"
	removed := "Removed"
	skipped := "Skipped"
	if preview {
		restored = "Would restore"
		removed = "Would remove"
		skipped = "Would skip"
		if report.Diff != "" {
			say("%s", report.Diff)
		}
	}
	for _, path := range report.Restored {
		if _, isRemoved := slices.BinarySearch(report.Removed, path); isRemoved {
			say("%s %q", removed, path)
		} else {
			say("%s %q", restored, path)
		}
	}
	for _, skip := range report.Skipped {
		say("%s %q: %s (%s)", skipped, skip.Path, skipReasons[skip.Reason], skip.Reason)
	}
	for _, turn := range report.Unrecorded {
		say("Turn %d was not recorded, so what it changed stays.", turn)
	}
	if report.Undo && len(report.Skipped) > 0 {
		say("Get a copy of what the rewind replaced with: handoff rewind --recover NEW-FOLDER")
	}
	if report.FilesOnly {
		say("The conversation stays as it is, since it has gone on.")
	}
	if !report.Files {
		say("The files stay as they are.")
	} else if preview {
		say(ignoredNote)
	}
	if report.Warning != "" {
		say("%s", report.Warning)
	}
	switch {
	case preview && report.Undo:
		say("This would undo the rewind to before turn %d.", report.BeforeTurn)
	case preview:
		say("This would rewind to before turn %d.", report.BeforeTurn)
	case report.Undo:
		say("Undid the rewind to before turn %d.", report.BeforeTurn)
	default:
		say("Rewound to before turn %d. Go on with: handoff run --continue. Undo with: handoff rewind --undo",
			report.BeforeTurn)
	}
}

// listedTurn is one row of `handoff rewind --list`.
type listedTurn struct {
	Turn     int    `json:"turn"`
	Summary  string `json:"summary"`
	Files    int    `json:"files_changed"`
	Recorded bool   `json:"recorded"`
	Rewound  bool   `json:"rewound"`
	Limit    string `json:"limit,omitempty"`
}

func (r *rewinder) list() {
	turns := []listedTurn{}
	recorded := r.recordedTurns()
	for _, e := range r.history {
		if e.AgentID != "" {
			continue
		}
		event.On(e, func(start event.TurnStart) {
			number := start.Number()
			turn, ok := recorded[number]
			limit, _ := turn.Limit()
			turns = append(turns, listedTurn{
				Turn:     number,
				Files:    turn.Paths(),
				Recorded: ok,
				Rewound:  r.timeline.IsRewound(number),
				Limit:    limit,
			})
		})
		event.On(e, func(reply event.AssistantMessage) {
			if len(turns) > 0 {
				turns[len(turns)-1].Summary = summaryOf(reply)
			}
		})
	}
	if r.JSON {
		r.out.printJSON(map[string]any{"session_id": r.journal.id, "turns": turns})
		return
	}
	r.out.print(r.Stdout, "TURN  FILES  WHAT")
	for _, turn := range turns {
		line := fmt.Sprintf("%4d  %5d  %s", turn.Turn, turn.Files, turn.Summary)
		if turn.Rewound {
			line += " (rewound)"
		}
		if !turn.Recorded {
			line += " (not recorded)"
		} else if turn.Limit != "" {
			line += " (" + turn.Limit + ")"
		}
		r.out.print(r.Stdout, line)
	}
}

func summaryOf(reply event.AssistantMessage) string {
	var calls []string
	for _, call := range reply.ToolRequests {
		calls = append(calls, call.Name+" "+subjectOf(call.Arguments))
	}
	if len(calls) == 0 {
		return untrusted.Line(reply.Content, 80)
	}
	return untrusted.Line(strings.Join(calls, "; "), 80)
}

func isYes(answer string) bool {
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}
