package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

// This file has the features of BenchmarkFeatures that take several steps.

func (n *installation) restore(timed func(func())) {
	dir := n.t.TempDir()
	n.mustRunCommand("backup", filepath.Join(dir, "backup"))
	elsewhere := &cli{
		t:   n.t,
		env: append(n.env[:len(n.env):len(n.env)], "HANDOFF_DATA_DIR="+filepath.Join(dir, "data")),
	}
	timed(func() { n.requireContains(elsewhere.succeeds("restore", filepath.Join(dir, "backup")), "Restored") })
}

func (n *installation) rewind(timed func(func())) {
	timed(func() {
		require.Len(n.t, n.postRewind(n.longTask.ID, "rewind", object{"before_turn": 2}).Restored, usualTurns*n.size-1)
	})
	n.waitIdle(n.longTask.ID, "in_review")
	n.postRewind(n.longTask.ID, "undo-rewind", nil)
	n.waitIdle(n.longTask.ID, "in_review")
}

func (n *installation) approveAndMerge(timed func(func())) {
	t := n.waitIdle(n.submitSmall(), "in_review")
	form := url.Values{"commit": {t.HeadSHA}, "csrf": {n.member.csrf()}}
	timed(func() {
		n.member.post("/tasks/"+t.ID+"/approve", form)
		n.member.post("/tasks/"+t.ID+"/merge", form)
	})
	n.must(http.MethodGet, "/api/agents/tasks/"+t.ID, nil, &t)
	require.Equal(n.t, "merged", t.Phase)
}

// sendComments comments on one more line of some of the long task's files. The threads of earlier rounds stay.
func (n *installation) sendComments(timed func(func())) {
	n.rounds++
	for i := range usualComments * n.size {
		comment := object{"path": fmt.Sprintf("page%d.go", i), "line": n.rounds, "body": "Rename this."}
		n.act(n.longTask.ID, "comments", comment)
	}
	timed(func() { n.act(n.longTask.ID, "send-comments", nil) })
	n.waitIdle(n.longTask.ID, "in_review")
}

// followUp times a message to the long task until it reaches the model.
func (n *installation) followUp(timed func(func())) {
	hold := NewHold()
	n.model.Script(longPrompt, n.answers(hold.Then(Say("Done.")))...)
	timed(func() {
		n.act(n.longTask.ID, "messages", object{"prompt": "Is there more to do?"})
		n.waitReached(hold)
	})
	hold.Release()
	n.waitIdle(n.longTask.ID, "in_review")
}

func (n *installation) updateBranch(timed func(func())) {
	n.rounds++
	before := n.waitIdle(n.longTask.ID, "in_review")
	commitTo(n.t, n.origin, "main", map[string]string{"NEWS": fmt.Sprintln(n.rounds)})
	timed(func() {
		n.act(n.longTask.ID, "update-branch", nil)
		n.waitNewHead(before)
	})
}

// showSplit needs a task of its own, since the files that the long task adds have no old side.
func (n *installation) showSplit(timed func(func())) {
	if n.editingTask.ID == "" {
		edit := fmt.Sprintf("git ls-files src | head -%d | xargs sed -i s/Price/Cost/", usualTurns*n.size)
		n.model.Script("Rename the prices", Bash(edit), Say("Done."))
		n.editingTask = n.waitIdle(n.submitTo(featureRepo, object{"prompt": "Rename the prices"}), "in_review")
	}
	files := n.member.get("/tasks/" + n.editingTask.ID + "/files/layout/split")
	reads(files, `class="split"`)(n, timed)
}

// attach delegates from the terminal, with files of a megabyte each.
func (n *installation) attach(timed func(func())) {
	args := []string{"delegate", "--repo", featureRepo, "Read the logs"}
	for i := range usualAttachments * n.size {
		content := make([]byte, 1<<20)
		_, _ = rand.Read(content) // It never fails.
		path := filepath.Join(n.t.TempDir(), fmt.Sprintf("dump%d.bin", i))
		require.NoError(n.t, os.WriteFile(path, content, 0o600))
		args = append(args, "--attachment", path)
	}
	n.model.Script("Read the logs", Bash("ls /handoff/attachments/* > seen.txt"), Say("Done."))
	timed(func() { n.checkout.succeeds(args...) })
	n.waitIdle(n.tasks()[0].ID, "in_review")
}
