package pages

import (
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

type laneText struct {
	Title, Tab string
	// Empty is shown when the lane has no tasks. If it is "", the overview omits the lane instead.
	Empty string
}

var laneTexts = map[task.Lane]laneText{
	task.NeedsHumanLane: {"Needs a human", "Needs a human", "Nothing needs your help."},
	task.WaitingLane: {
		"Waiting for an answer or approval",
		"Waiting",
		"No agent has a question, and nothing needs approval.",
	},
	task.ReviewLane:   {"Ready for review", "Ready for review", "Nothing is waiting for a review."},
	task.RunningLane:  {"Running", "Running", "No task is running."},
	task.StoppedLane:  {"Stopped", "Stopped", ""},
	task.FinishedLane: {"Recently finished", "Finished", ""},
}

type laneView struct {
	laneText
	store.LanePage
	Key   task.Lane
	Rows  []queueRow
	Shown bool
}

// Count is the number of tasks, with a plus where there may be more.
func (l laneView) Count() string {
	if l.More {
		return task.Grouped(int64(l.Total)) + "+"
	}
	return task.Grouped(int64(l.Total))
}

type queueView struct {
	queueQuery
	Lanes []laneView
	Total int
	// Cut is the number of matches at which a search was cut off, or 0 if it was not.
	Cut      int
	NoAccess bool
	// Previous and Next are page numbers, or 0.
	Previous, Next int
}

func viewOf(q queueQuery, viewer queueViewer, queue store.Queue) queueView {
	view := queueView{queueQuery: q, NoAccess: viewer.within != nil && len(viewer.within) == 0}
	if queue.Cut {
		view.Cut = store.MaxMatches
	}
	for _, key := range task.Lanes {
		l := laneView{laneText: laneTexts[key], LanePage: queue.Lanes[key], Key: key}
		l.Rows = httpx.ListOf(l.Tasks, viewer.rowOf)
		l.Shown = key == q.Lane || q.Lane == "" && (l.Total > 0 || l.Empty != "" && !q.Filtered())
		if key == q.Lane {
			view.Page = l.Offset/lanePageSize + 1
			view.Previous = view.Page - 1
			if l.Offset+lanePageSize < l.Total {
				view.Next = view.Page + 1
			}
		}
		view.Lanes = append(view.Lanes, l)
		view.Total += l.Total
	}
	return view
}

type queueRow struct {
	task.Task
	// Writable means that the viewer can act on the task. Mine means that they have claimed it.
	Writable, Mine bool
}

func (v queueViewer) rowOf(t task.Task) queueRow {
	return queueRow{
		Task:     t,
		Mine:     v.HasClaimed(t),
		Writable: !t.Phase.Over() && (v.IsAdmin || v.roles[strings.ToLower(t.Repo)] >= store.Writer),
	}
}

// Since returns when the task's age starts: at its creation while it runs, and otherwise when its phase began.
func (r queueRow) Since() time.Time {
	if r.Phase.Running() {
		return r.CreatedAt
	}
	return r.PhaseSince
}

// Age returns the time since Since in a short form, such as "5m".
func (r queueRow) Age() string {
	const day = 24 * time.Hour
	switch age := time.Since(r.Since()); {
	case age < time.Minute:
		return "now"
	case age < time.Hour:
		return task.Grouped(int64(age/time.Minute)) + "m"
	case age < day:
		return task.Grouped(int64(age/time.Hour)) + "h"
	default:
		return task.Grouped(int64(age/day)) + "d"
	}
}

// FlagKinds names each kind of flag that the task has, once.
func (r queueRow) FlagKinds() (kinds []string) {
	for _, flag := range r.Flags {
		kind := strings.ReplaceAll(flag.Kind, "_", " ")
		if flag.AllowedBy != "" {
			kind = "host allowed"
		}
		if !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}
