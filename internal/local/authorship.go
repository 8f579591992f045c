package local

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// authorship tells which changes can be the agent's. The file tools write only where they say.
type authorship struct {
	// anywhere means that something else ran, such as a command or a hook.
	anywhere bool
	// paths holds the file tools' paths, by agent and call.
	paths map[[2]string]string
	// written holds those of the calls that succeeded.
	written []string
}

func isFileWriter(name string) bool { return name == "create" || name == "edit" }

func isReadOnly(name string) bool {
	return slices.ContainsFunc(tool.Definitions(), func(d tool.Definition) bool { return d.Name == name && d.ReadOnly })
}

// follow reports whether the event begins something that may write.
func (a *authorship) follow(e event.Event) (acts bool) {
	event.On(e, func(call event.ToolStart) {
		acts = !isReadOnly(call.ToolName)
		if isFileWriter(call.ToolName) {
			if a.paths == nil {
				a.paths = map[[2]string]string{}
			}
			a.paths[[2]string{e.AgentID, call.ToolCallID}] = pathOf(call.Arguments)
		} else {
			a.anywhere = a.anywhere || acts
		}
	})
	event.On(e, func(answer event.PermissionCompleted) { // A resumed call starts no second time.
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
			if path, ok := a.paths[call]; ok && result.Success {
				a.written = append(a.written, path)
			}
			delete(a.paths, call)
		})
	}
	return acts
}

func pathOf(arguments json.RawMessage) string {
	var call struct{ Path string }
	_ = json.Unmarshal(arguments, &call) // The tool refuses what does not fit.
	return call.Path
}

// own drops the changes in dir that must be a person's. It compares files, since a link or another case may name one.
func (a *authorship) own(dir string, changes []rewind.Change) []rewind.Change {
	if a.anywhere {
		return changes
	}
	var files []os.FileInfo
	for _, path := range slices.AppendSeq(a.written, maps.Values(a.paths)) { // A call that was cut short may have written.
		file, err := os.Stat(tool.Absolute(dir, path))
		if err != nil { // The log may show the path masked.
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
