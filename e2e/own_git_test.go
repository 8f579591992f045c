package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestAStashOutlivesAQuestionAndTheCommitPassesSetupsHooks(t *testing.T) {
	w := usualWorld(t, priceCheck)
	w.push("main", map[string]string{
		setupFile:          setupSteps("run: chmod +x hooks/* && cp hooks/pre-commit .git/hooks/"),
		"hooks/pre-commit": "#!/bin/sh\nsed -i 's/ *$//' price.txt && git add price.txt\n",
	})
	id := w.submit("Fix the price",
		Bash("echo '3  ' > price.txt; git stash; echo .env >> .git/info/exclude"),
		Call("ask_user", Args{"question": "Go on?"}),
		Say("Done."),
		Bash("git fetch origin main && git merge origin/main && git stash pop && touch .env"),
		Say("Fix the price"))
	w.waitIdle(id, "waiting_for_user")
	w.push("main", map[string]string{"theirs.txt": "theirs\n"})
	var parked struct{ Question struct{ ID string } }
	w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, &parked)
	w.act(id, "answer", object{"question_id": parked.Question.ID, "answer": "Yes"})

	done := w.waitIdle(id, "in_review")
	assert.Contains(t, w.model.Requests("Fix the price")[3].LastUserMessage(), "stash@{0} has work")
	assert.True(t, done.Evidence.Verified)
	assert.Equal(t, "3\n", w.file(done.HeadRef, "price.txt"))
	assert.Len(t, w.commits(done), 1)
	files, err := w.repo.Files(done.HeadRef)
	require.NoError(t, err)
	assert.Contains(t, files, "theirs.txt")
	assert.NotContains(t, files, ".env")
}

func TestAnAgentThatIsStoppedOnAnOldCommitHasNothingPushed(t *testing.T) {
	w := usualWorld(t, priceCheck)
	w.push("main", map[string]string{"theirs.txt": "theirs\n"})
	hold := NewHold()
	id := w.submit("Fix the price", Bash("git checkout HEAD~"),
		hold.Then(Bash("git checkout $(git branch --list 'copilot*') && echo 3 > price.txt")), Say("Done."))
	w.eventually("the first turn", func() bool { return strings.Contains(w.log(id), "assistant.turn_end") })
	w.act(id, "stop", nil)
	assert.NotContains(t, w.repo.Branches(), w.waitIdle(id, "stopped").HeadRef)

	hold.Release()
	w.act(id, "retry", nil)
	done := w.waitIdle(id, "in_review")
	assert.Len(t, w.commits(done), 1)
	assert.Equal(t, "theirs\n", w.file(done.HeadRef, "theirs.txt"))
}
