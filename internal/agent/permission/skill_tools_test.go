package permission

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASkillsToolsAreReadInEveryAgentsWords(t *testing.T) {
	for entry, want := range map[string]string{
		"Bash": "shell", "Bash(git add:*)": "shell(git add:*)", "Bash(*)": "shell", "Bash()": "shell()",
		"shell(go test)": "shell(go test)", "Write(docs/**)": "write(docs/**)",
		"Edit": "write", "WebFetch(domain:a.test)": "url(a.test)",
		"mcp__tickets__find": "tickets(find)", "mcp__tickets": "tickets", "tickets/*": "tickets", "tickets": "tickets",
	} {
		assert.Equal(t, want, patternFor(entry), entry)
	}
}
