package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestThePromptArrivesWholeAndDeadConfigurationIsReported(t *testing.T) {
	w := usualWorld(t, nil)
	w.push("main", map[string]string{
		".github/instructions/a.instructions.md": "---\napplyTo: '*.rs'\n---\nRULE",
		".github/agents/a.agent.md":              "---\ndescription: A\ntools: [raed]\n---\nPROFILE",
		".github/hooks/a.json":                   `{"hooks": {"preToolUse": [{"matcher": "bsah", "bash": "true"}]}}`,
		"docs/AGENTS.md":                         "caf\xe9",
	})
	const prompt = "Put it between <!-- BEGIN --> and <!-- END -->\n\n<!-- می\u200cشود 👩\u200d💻"
	id := w.submit(prompt, setPrice("3"), Say("Bump @types/node\n\nIt needs @types/node."))
	done := w.waitIdle(id, "in_review")

	assert.Equal(t, prompt, w.model.Requests(prompt)[0].Prompt())
	assert.Contains(t, w.commits(done)[0], "Bump @types/node")
	for _, warning := range []string{"applyTo matches no file", "raed", "bsah", "docs/AGENTS.md:1: warning"} {
		assert.Contains(t, w.log(id), warning)
	}

	second := w.submit("At the same commit", Say("Nothing."))
	w.waitIdle(second, "in_review")
	assert.Contains(t, w.log(second), "applyTo matches no file")
	w.push("main", map[string]string{"main.rs": ""})
	third := w.submit("At a newer commit", Say("Nothing."))
	w.waitIdle(third, "in_review")
	assert.NotContains(t, w.log(third), "applyTo matches no file")
}

func TestOnlyANewRequestStartsADeletedTaskAgain(t *testing.T) {
	w := usualWorld(t, nil)
	hold := NewHold()
	w.model.Script("Resolve issue", hold.Then(Say("Done.")))
	number, err := w.repo.OpenIssue(w.writer, "Wrong price", "It should be 3.")
	require.NoError(t, err)
	require.NoError(t, w.repo.Assign(w.writer, number, w.machine.Login))
	w.waitReached(hold)
	id := w.waitOnlyTask()
	w.act(id, "stop", nil)
	status, body := w.call("DELETE", "/api/agents/tasks/"+id, nil)
	require.Equal(t, http.StatusNoContent, status, "%s", body)

	// This has the whole issue read again. The assignment comes first, and would start a task without the comment.
	require.NoError(t, w.repo.Comment(w.writer, number, "@machine once more"))
	w.waitLogged(w.waitOnlyTask(), "Request by writer", 1)
}
