package e2e

import (
	"bufio"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

// approvalCommand waits until the task is idle, and returns the arguments that the client suggests for approving it.
func (c *cli) approvalCommand(id string) []string {
	c.t.Helper()
	offered := regexp.MustCompile(`approve with:\thandoff (.*)`).
		FindStringSubmatch(c.succeeds("task", "logs", "-f", id))
	require.NotNil(c.t, offered)
	return strings.Fields(offered[1])
}

func TestClientDecidesOnlyOnTheCallThatItWasShown(t *testing.T) {
	w := usualWorld(t, nil)
	w.must(http.MethodPatch, "/api/repos/"+repoName,
		object{"permissions": object{"ask": []string{"write(price.txt)"}}}, nil)
	c := w.checkoutOf(w.repo.GitURL(w.writer))
	id := w.submit("Fix the price", Call("ask_user", Args{"question": "Which?"}), setPrice("9"), setPrice("3"),
		Say("Done."))
	w.waitIdle(id, "waiting_for_user")
	c.failsWith(1, "waits for an answer", "task", "approve", id)
	c.succeeds("task", "steer", id, "Any")

	first := c.approvalCommand(id)
	call := first[len(first)-1]
	c.failsWith(2, "echo 9 > price.txt", "task", "approve", id)
	c.failsWith(2, "give --call "+call+" to deny", "task", "deny", id)
	c.failsWith(1, "nothing was changed", "task", "approve", id, "--call", "")
	c.failsWith(1, "nothing was changed", "task", "approve", id, "--plan", call)
	c.succeeds("task", "deny", id, "--call", call, "Make", "it", "3")

	second := c.approvalCommand(id)
	assert.Contains(t, w.model.Requests("Fix the price")[2].LastToolResult(), "Make it 3")
	c.failsWith(1, "nothing was changed", first...)
	assert.Contains(t, c.succeeds(append(second, "--json")...), `"id":"`+id)
	assert.Equal(t, "3\n", w.file(w.waitIdle(id, "in_review").HeadRef, "price.txt"))
	c.failsWith(1, "nothing in the task waits", second...)
}

func TestClientApprovesAPlanAndAPushAndContinues(t *testing.T) {
	w := usualWorld(t, nil)
	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"plan_first": true, "push_approval": "always"}, nil)
	c := w.checkoutOf(w.repo.GitURL(w.writer))
	hold := NewHold()
	id := w.submit("Fix the price", Once(hold.Then(Say("Never.")), Say("Make it 4.")), Say("Make it 3."), setPrice("3"),
		Say("Done."))
	w.waitReached(hold)
	c.failsWith(1, "handoff: ", "task", "continue", id)
	c.succeeds("task", "stop", id)
	c.succeeds("task", "continue", id)
	w.waitIdle(id, "waiting_for_user")
	c.failsWith(1, "only a call can be denied", "task", "deny", id)

	// answer runs `task approve` on a terminal. Once the plan is shown, it calls meanwhile and then types the reply. It
	// returns the exit code.
	answer := func(plan, reply string, meanwhile func()) int {
		keyboard, terminal := pseudoTerminal(t)
		cmd := c.command("task", "approve", id)
		cmd.Stdin = terminal
		cmd.Stderr = terminal
		require.NoError(t, cmd.Start())
		require.NoError(t, terminal.Close()) // So that reading ends if the command does.
		screen, err := bufio.NewReader(keyboard).ReadString('?')
		require.NoError(t, err, screen)
		assert.Contains(t, screen, plan)
		meanwhile()
		_, err = keyboard.WriteString(reply + "\n")
		require.NoError(t, err)
		_ = cmd.Wait()
		return cmd.ProcessState.ExitCode()
	}
	assert.Equal(t, 1, answer("Make it 4.", "y", func() {
		c.succeeds("task", "steer", id, "It is 3")
		w.waitIdle(id, "waiting_for_user")
	}), "a yes to one plan does not cover the next")
	assert.Equal(t, 1, answer("Make it 3.", "n", func() {}))
	assert.Equal(t, 0, answer("Make it 3.", "y", func() {}))

	commit := w.waitHeldPush(id, "every push").HeldPush.Commit
	c.failsWith(2, "every push", "task", "approve", id)
	c.failsWith(1, "nothing was changed", "task", "approve", id, "--push", strings.Repeat("0", 40))
	c.succeeds(c.approvalCommand(id)...)
	assert.Equal(t, commit, w.waitIdle(id, "in_review").HeadSHA)
}
