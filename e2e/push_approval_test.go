package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

func workflow(trigger, run string) map[string]string {
	return map[string]string{
		".github/workflows/ci.yml": "on: " + trigger + "\npermissions: read-all" +
			"\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: " + run + "\n",
	}
}

// waitHeldPush waits until the task's push needs approval, and checks that the commit has not reached GitHub.
func (w *world) waitHeldPush(id, reason string) apiTask {
	w.t.Helper()
	t := w.waitIdle(id, "waiting_for_user")
	require.NotNil(w.t, t.HeldPush)
	assert.Contains(w.t, strings.Join(t.HeldPush.Reasons, " "), reason)
	assert.Contains(w.t, t.Reason, reason)
	_, err := w.repo.Head(t.HeldPush.Commit + "^{commit}")
	assert.Error(w.t, err, "GitHub has the held commit")
	return t
}

func TestAnApprovalCoversOneCommit(t *testing.T) {
	w := usualWorld(t, nil)
	w.push("main", workflow("pull_request", "deploy ${{ secrets.KEY }}"))
	id := w.submit("Fix the price", setPrice("2"), Say("Two."), setPrice("3"), Say("Three."))
	first := w.waitHeldPush(id, "secrets")
	assert.Empty(t, w.repo.PullRequests())

	w.act(id, "messages", object{"prompt": "Make it 3"})
	second := w.waitHeldPush(id, "secrets")
	status, _ := w.call(http.MethodPost, "/api/agents/tasks/"+id+"/approve-push",
		object{"commit": first.HeldPush.Commit})
	assert.Equal(t, http.StatusConflict, status)

	w.act(id, "approve-push", object{"commit": second.HeldPush.Commit})
	done := w.waitIdle(id, "in_review")
	assert.Equal(t, second.HeldPush.Commit, w.repo.PullRequests()[0].HeadSHA)
	assert.Len(t, w.commits(done), 1, "the commit that nobody approved is not in the history")
}

func TestWhichPushesWait(t *testing.T) {
	w := usualWorld(t, nil)
	setMode := func(mode string) {
		w.must(http.MethodPatch, "/api/repos/"+repoName, object{"push_approval": mode}, nil)
	}
	changeAction := Bash("mkdir -p .github/actions/a && touch .github/actions/a/action.yml")
	w.push("main", workflow("[push, pull_request]", "make test"))

	w.waitIdle(w.submit("Harmless", setPrice("3"), Say("Done.")), "in_review")
	w.waitHeldPush(w.submit("Automation", changeAction, Say("Done.")), ".github/actions/a/action.yml")
	setMode("always")
	w.waitHeldPush(w.submit("Always", setPrice("3"), Say("Done.")), "every push")
	setMode("never")
	w.waitIdle(w.submit("Never", changeAction, Say("Done.")), "in_review")
}

func TestAnOutsidersIssueHoldsThePushAndItsCommentSaysWhy(t *testing.T) {
	w := usualWorld(t, nil)
	w.model.Script("Wrong price", setPrice("3"), Say("Done."))
	number, err := w.repo.OpenIssue(w.reader, "Wrong price", "It should be 3.")
	require.NoError(t, err)
	require.NoError(t, w.repo.Assign(w.writer, number, w.machine.Login))
	w.eventually("the reason in the comment", func() bool {
		comments := w.repo.Issue(number).Comments
		return len(comments) == 1 && strings.Contains(comments[0].Body, "without write access")
	})
	w.waitHeldPush(w.tasks()[0].ID, "without write access")
}

func TestStoppingPushesNothingThatNeedsApproval(t *testing.T) {
	w := usualWorld(t, nil)
	hold := NewHold()
	id := w.submit("Add CI", Bash("mkdir -p .github/workflows && echo 'on: push' > .github/workflows/x.yml"),
		hold.Then(Say("Done.")))
	w.eventually("the first turn", func() bool { return strings.Contains(w.log(id), "assistant.turn_end") })
	w.act(id, "stop", nil)
	stopped := w.waitTask(id, func(t apiTask) bool { return t.HeldPush != nil })
	assert.Equal(t, []string{"main"}, w.repo.Branches())

	w.act(id, "approve-push", object{"commit": stopped.HeldPush.Commit})
	w.eventually("the push", func() bool { return len(w.repo.Branches()) == 2 })
}

func TestReadingAnOutsidersIssueHoldsThePush(t *testing.T) {
	w := usualWorld(t, nil)
	number, err := w.repo.OpenIssue(w.reader, "Wrong price", "It should be 3.")
	require.NoError(t, err)
	read := Call("github-issue_read", Args{"method": "get", "issue_number": number})
	w.waitHeldPush(w.submit("Fix the price", read, setPrice("3"), Say("Done.")), "without write access")
}
