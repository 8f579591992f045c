package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/secret/scan/scantest"
)

func TestASecretIsFixedAndAnAlertIsLeftOpenWithoutSpendingAnAttempt(t *testing.T) {
	w := usualWorld(t, priceCheck)
	w.repo.AddCodeAlert(githubtest.CodeAlert{
		Rule: "sh/magic-number", Severity: "note", Path: "price.txt", Line: 1, Message: "Ask @writer about 3",
		Refs: []string{"refs/pull/1/head"},
	})
	id := w.submit("The price is wrong",
		setPrice("3"), Bash("echo "+scantest.Token("a")+" > .env"), Say("Set the price"),
		Bash("rm .env"), Say("Set the price"),
		Say("The request asks for that number."))

	done := w.waitIdle(id, "in_review")
	assert.Equal(t, 1, done.Attempts)
	assert.True(t, done.Evidence.Verified)
	assert.Len(t, w.commits(done), 1)
	w.waitDescription(done, "> The request asks for that number.")
	description := w.repo.Issue(done.PullRequest.Number).Body
	assert.Contains(t, description, "Code scanning on GitHub, price.txt:1: Ask @\u2060writer about 3")
	assert.Contains(t, description, "- Fixed: 1 finding.\n- Secret scanning: checked.")
	assert.Contains(t, w.checkoutOf(w.repo.GitURL(w.writer)).succeeds("task", "view", id),
		"finding:\tCode scanning on GitHub: price.txt:1 Ask @writer about 3 (CodeQL, sh/magic-number)\n")
}
