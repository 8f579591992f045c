package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/workspace/lfs"
)

func pointerTo(content string) lfs.Pointer {
	return lfs.Pointer{OID: fmt.Sprintf("%x", sha256.Sum256([]byte(content))), Size: int64(len(content))}
}

func lfsWorld(t *testing.T, checks []object) *world {
	w := usualWorld(t, checks)
	w.push("main", map[string]string{".gitattributes": "*.bin filter=lfs -text\n*.csv filter=lfs\n"})
	return w
}

func TestALargeFileSurvivesItsWorkerAndIsUploadedOnceThePushIsApproved(t *testing.T) {
	w := lfsWorld(t, []object{{"name": "content", "run": "grep -qx model a.bin"}})
	const prompt = "Add a model"
	hold := NewHold()
	id := w.submit(prompt,
		Bash("echo aside > b.bin && git stash -uq && echo model > a.bin"),
		hold.Then(Bash("git stash pop -q; cat a.bin b.bin; mkdir -p .github/workflows; touch .github/workflows/x.yml")),
		Say("Add a model"))
	w.waitReached(hold)
	w.eventually("the checkpoint", func() bool {
		_, diff := w.call(http.MethodGet, "/api/agents/tasks/"+id+"/diff", nil)
		return strings.Contains(string(diff), "a.bin")
	})

	require.NoError(t, w.server.signal(syscall.SIGTERM))
	hold.Release()
	w.serve()

	held := w.waitTask(id, func(t apiTask) bool { return t.HeldPush != nil })
	requests := w.model.Requests(prompt)
	assert.Contains(t, requests[len(requests)-1].LastToolResult(), "model\naside")
	_, isUploaded := w.repo.LargeFile(pointerTo("model\n").OID)
	assert.False(t, isUploaded)

	w.waitIdle(id, "waiting_for_user")
	w.act(id, "approve-push", object{"commit": held.HeldPush.Commit})
	done := w.waitTask(id, func(t apiTask) bool { return t.Phase == "in_review" })
	assert.True(t, done.Evidence.Verified)
	for name, content := range map[string]string{"a.bin": "model\n", "b.bin": "aside\n"} {
		assert.Equal(t, pointerTo(content).Text(), w.file(done.HeadRef, name))
		uploaded, _ := w.repo.LargeFile(pointerTo(content).OID)
		assert.Equal(t, content, uploaded)
	}
}

func TestAPointerIsNeverPushedWithoutItsFile(t *testing.T) {
	w := lfsWorld(t, nil)
	write := func(name string) Step { return Bash("printf '" + pointerTo("nowhere").Text() + "' > " + name) }
	w.waitIdle(w.submit("A fixture", write("fixture.txt"), Say("Add a fixture")), "in_review")

	dangling := w.waitIdle(w.submit("Dangle", write("a.bin"), Say("Add a pointer")), "needs_human")
	assert.Contains(t, dangling.Escalation.Reason, "a.bin is a Git LFS pointer to a file that neither")
	assert.NotContains(t, w.repo.Branches(), dangling.HeadRef)

	w.github.Inject(
		githubtest.Fault{Path: "/objects/batch", Status: http.StatusInsufficientStorage, Message: "No room"},
	)
	full := w.waitIdle(w.submit("Overflow", Bash("echo big > a.bin"), Say("Add a file")), "needs_human")
	assert.Contains(t, full.Escalation.Reason, "No room")
	require.NotContains(t, w.repo.Branches(), full.HeadRef)
}

func TestTheAgentIsToldThatItEditedAPointer(t *testing.T) {
	w := lfsWorld(t, nil)
	w.push("main", map[string]string{"a.csv": pointerTo("1,2\n").Text()})
	const prompt = "Add a row"
	id := w.submit(prompt, Bash("echo 3,4 >> a.csv"), Say("Add a row"), Say("Add a row"))
	w.waitIdle(id, "in_review")

	const problem = "text in place of their real content: a.csv"
	requests := w.model.Requests(prompt)
	assert.Contains(t, fmt.Sprint(requests[len(requests)-1]), problem)
	assert.Contains(t, fmt.Sprint(w.flags(id)), problem)
}

func TestALargeFileHidesNoSecret(t *testing.T) {
	w := lfsWorld(t, nil)
	w.setSecret("NPM_TOKEN", "a-stored-secret-value")
	id := w.submit("Stored", Bash("echo $NPM_TOKEN > a.bin"), Say("Done."), Say("Done."))
	w.waitIdle(id, "in_review")
	_, isUploaded := w.repo.LargeFile(pointerTo("a-stored-secret-value\n").OID)
	assert.False(t, isUploaded)

	id = w.submit("Found", Bash("echo ghp_$(echo x | sha256sum | cut -c1-36) > a.csv"),
		Say("Add a file"), Say("Add a file"), Say("Add a file"))
	held := w.waitIdle(id, "waiting_for_user")
	assert.Contains(t, strings.Join(held.HeldPush.Reasons, " "), "a.csv line 1 (github-pat)")
}
