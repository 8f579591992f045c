package local

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// authorship tracks which file changes the agent could have made, to tell them from a person's. The file tools change
// only the paths in their arguments, but anything else could change any file.
type authorship struct {
	// anywhere means that something other than a file tool ran, such as a command or a hook.
	anywhere bool
	// paths holds the paths of the file tool calls in progress, by agent ID and call ID.
	paths map[[2]string][]string
	// written holds the paths of the file tool calls that succeeded.
	written []string
}

func isReadOnly(name string) bool {
	return slices.ContainsFunc(tool.Definitions(), func(d tool.Definition) bool { return d.Name == name && d.ReadOnly })
}

// follow takes the next event, and reports whether the event starts something that may write files.
func (a *authorship) follow(e event.Event) (acts bool) {
	event.On(e, func(call event.ToolStart) {
		acts = !isReadOnly(call.ToolName)
		if tool.EditsFiles(call.ToolName) {
			if a.paths == nil {
				a.paths = map[[2]string][]string{}
			}
			a.paths[[2]string{e.AgentID, call.ToolCallID}] = tool.Paths(call.ToolName, call.Arguments)
		} else {
			a.anywhere = a.anywhere || acts
		}
	})
	event.On(e, func(answer event.PermissionCompleted) { // A call that resumes after approval logs no second ToolStart.
		_, known := a.paths[[2]string{e.AgentID, answer.ToolCallID}]
		acts = true
		a.anywhere = a.anywhere || !known
	})
	event.On(e, func(start event.HookStart) {
		acts = start.ToolName != "" || start.HookType == hook.AgentStop || start.HookType == hook.SubagentStop
		a.anywhere = a.anywhere || acts
	})
	if len(a.paths) > 0 {
		event.On(e, func(result event.ToolComplete) {
			call := [2]string{e.AgentID, result.ToolCallID}
			if result.Success {
				a.written = append(a.written, a.paths[call]...)
			}
			delete(a.paths, call)
		})
	}
	return acts
}

// agentChanges drops the changes in dir that the agent cannot have made. It compares files rather than paths, because a
// symlink or different letter case can name the same file.
func (a *authorship) agentChanges(dir string, changes []rewind.Change) []rewind.Change {
	if a.anywhere {
		return changes
	}
	var files []os.FileInfo
	for _, path := range slices.Concat(append(slices.Collect(maps.Values(a.paths)), a.written)...) {
		// A call that was interrupted may have written too.
		file, err := os.Stat(tool.Absolute(dir, path))
		// A patch may have deleted the file, or the logged path may have a secret masked in it. Then any change may be
		// the agent's.
		if err != nil {
			return changes
		}
		files = append(files, file)
	}
	return slices.DeleteFunc(changes, func(change rewind.Change) bool {
		changed, err := os.Lstat(filepath.Join(dir, change.Path))
		return err != nil ||
			!slices.ContainsFunc(files, func(file os.FileInfo) bool { return os.SameFile(file, changed) })
	})
}
