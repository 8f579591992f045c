package permission_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/agent/permission"
)

func TestAnOutlineCallsNothingReadOnlyThatItCannotRead(t *testing.T) {
	type commands = []permission.Command
	for command, want := range map[string]commands{
		"git status && ls":  {{Name: "git status", ReadOnly: true}, {Name: "ls", ReadOnly: true}},
		"ls $(rm -r build)": {{Name: "rm"}, {Name: "ls", ReadOnly: true}},
		"sh -c 'rm a'":      {{Name: "rm"}},
		"ls; if":            {{Name: "ls; if"}},
		"> notes.txt":       {{Name: "> notes.txt"}},
	} {
		assert.Subset(t, permission.OutlineOf(command, "/work").Commands, want, command)
	}
	outline := permission.OutlineOf("curl https://example.com/a > page.html", "/work")
	assert.Equal(t, []string{"https://example.com/a"}, outline.URLs)
	assert.Contains(t, outline.Paths, "page.html")
	assert.True(t, outline.Redirects)
}
