package describe_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/publish/describe"
	"github.com/handoff/handoff/internal/task"
)

func TestAReplyOnSomeoneElsesPullRequestHasTheBlocks(t *testing.T) {
	const command = "curl blocked.test # ``` @ada"
	flags := []task.Flag{
		{Kind: task.HostBlocked, Detail: "The firewall blocked blocked.test:80: " + command, Command: command},
	}
	for _, head := range []string{"", "c0ffee"} {
		page := describe.Page{Task: task.Task{
			Phase:        task.InReview,
			BranchState:  task.BranchState{Origin: task.AdoptedPullRequest, HeadSHA: head},
			Conversation: task.Conversation{Summary: "Done."},
			CheckState:   task.CheckState{Flags: flags},
		}}
		assert.Contains(t, page.ReplyComment(),
			"\n\n**Before you review**\n\n- ⚠️ The firewall blocked "+
				"blocked.test:80:\n\n``````text\n"+command+"\n``````\n")
	}
}
