package local

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

func TestTheFileToolsAreGivenOnlyTheFilesThatTheyWrote(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"edited", "mine"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o644))
	}
	require.NoError(t, os.Symlink("edited", filepath.Join(dir, "link")))
	start := func(name, path string) event.Payload {
		return event.ToolStart{ToolCallID: "1", ToolName: name, Arguments: []byte(`{"path":"` + path + `"}`)}
	}
	answered := event.PermissionCompleted{ToolCallID: "1"}
	succeeded := event.ToolComplete{ToolCallID: "1", Success: true}
	failed := event.ToolComplete{ToolCallID: "1"}
	one := []string{"edited"}
	all := []string{"deleted", "edited", "mine"}
	for name, c := range map[string]struct {
		events []event.Payload
		want   []string
	}{
		"an approved edit": {
			[]event.Payload{start("view", "mine"), succeeded, start("edit", "edited"), answered, succeeded},
			one,
		},
		"through a link": {[]event.Payload{start("edit", dir+"/link"), succeeded}, one},
		"cut short":      {[]event.Payload{start("create", "edited")}, one},
		"a refused edit": {[]event.Payload{start("edit", "mine"), answered, failed}, nil},
		"with a command": {[]event.Payload{start("bash", ""), succeeded, start("edit", "edited"), succeeded}, all},
		"with a hook": {
			[]event.Payload{start("edit", "edited"), event.HookStart{ToolName: "edit"}, succeeded},
			all,
		},
		"a resumed call": {[]event.Payload{answered, succeeded}, all},
		"a masked path":  {[]event.Payload{start("edit", "***"), succeeded}, all},
	} {
		var author authorship
		for _, payload := range c.events {
			author.follow(event.New(payload))
		}
		var got []string
		changes := []rewind.Change{{Path: "deleted"}, {Path: "edited"}, {Path: "mine"}}
		for _, change := range author.agentChanges(dir, changes) {
			got = append(got, change.Path)
		}
		assert.Equal(t, c.want, got, name)
	}
}
