package e2e

import (
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

type rewindResult struct {
	Restored     []string
	Skipped      []struct{ Path, Reason string }
	Diff, Head   string
	CanRevert    bool   `json:"can_revert"`
	RevertCommit string `json:"revert_commit"`
}

// postRewind posts "rewind", "undo-rewind" or "revert" to a task, and returns the result.
func (w *world) postRewind(id, verb string, body any) (r rewindResult) {
	w.t.Helper()
	w.must(http.MethodPost, "/api/agents/tasks/"+id+"/"+verb, body, &r)
	return r
}

// pushedFiles waits until the task is in review with its head commit pushed, and lists that commit's files.
func (w *world) pushedFiles(id string) []string {
	w.t.Helper()
	t := w.waitIdle(id, "in_review")
	w.eventually("the push", func() bool { head, _ := w.repo.Head(t.HeadRef); return head == t.HeadSHA })
	files, err := w.repo.Files(t.HeadRef)
	require.NoError(w.t, err)
	return files
}

func TestARewindKeepsAPersonsPushAndCanBeUndoneAndResumed(t *testing.T) {
	w := usualWorld(t, priceCheck)
	id := w.submit("Fix the price", Bash("echo a > first.txt"),
		Bash("echo 3 > price.txt; echo second-turn > shared.txt"), Say("Fix the price\n\nIt is three now."))
	done := w.waitIdle(id, "in_review")
	w.push(done.HeadRef, map[string]string{"shared.txt": "mine\n"})

	stale := w.postRewind(id, "rewind", object{"before_turn": 2, "dry_run": true})
	assert.Contains(t, stale.Diff, "-3\n+1\n")
	assert.Equal(t, done, w.waitIdle(id, "in_review"))
	w.push(done.HeadRef, map[string]string{"notes.txt": "mine\n"})
	status, _ := w.call(http.MethodPost, "/api/agents/tasks/"+id+"/rewind",
		object{"before_turn": 2, "head": stale.Head})
	assert.Equal(t, http.StatusConflict, status)

	rewound := w.postRewind(id, "rewind", object{"before_turn": "2"}) // As an event's turnId has it.
	assert.Equal(t, []string{"price.txt"}, rewound.Restored)
	assert.Equal(t, []struct{ Path, Reason string }{{"shared.txt", "user_modified"}}, rewound.Skipped)
	assert.Contains(t, w.pushedFiles(id), "notes.txt")
	assert.Equal(t, "1\nmine\n", w.file(done.HeadRef, "price.txt")+w.file(done.HeadRef, "shared.txt"))
	assert.Contains(t, w.waitIdle(id, "in_review").Reason, "Checks fail")
	assert.Len(t, w.commits(done), 4)
	assert.Len(t, w.model.Requests("Fix the price"), 3)
	w.eventually("the description",
		func() bool { return !strings.Contains(w.repo.PullRequests()[0].Body, "three now") })

	assert.Equal(t, []string{"price.txt"}, w.postRewind(id, "undo-rewind", nil).Restored)
	assert.True(t, w.waitIdle(id, "in_review").Evidence.Verified)
	w.eventually("the description", func() bool { return strings.Contains(w.repo.PullRequests()[0].Body, "three now") })

	w.postRewind(id, "rewind", object{"before_turn": 2})
	w.waitIdle(id, "in_review")
	// The scripted model picks its step by counting the replies in the request, and the rewind left one.
	w.model.Script("Fix the price", Say("Unused."), Bash("cat price.txt shared.txt; echo 3 > price.txt"), Say("Again."))
	w.act(id, "messages", object{"prompt": "Once more"})
	assert.True(t, w.waitIdle(id, "in_review").Evidence.Verified)
	requests := w.model.Requests("Fix the price")
	assert.Contains(t, requests[len(requests)-1].LastToolResult(), "1\nmine")
	status, _ = w.call(http.MethodPost, "/api/agents/tasks/"+id+"/undo-rewind", nil)
	assert.Equal(t, http.StatusConflict, status)
}

func TestWhatIsPastARewindsLimitsCanBeReverted(t *testing.T) {
	w := usualWorld(t, nil)
	id := w.submit("Generate", Bash("mkdir a; touch a/{1..501}"),
		Bash("truncate -s 10485761 large; truncate -s 10485760 fits"),
		Bash("mkdir b; for i in {1..500}; do echo $i > b/$i; done"), Say("Done."))
	done := w.waitIdle(id, "in_review")
	_, log := w.call(http.MethodGet, "/api/agents/tasks/"+id+"/events", nil)
	assert.Equal(t, 2, strings.Count(string(log), "A rewind cannot restore"))

	start := time.Now()
	assert.Len(t, w.postRewind(id, "rewind", object{"before_turn": 3}).Restored, 500)
	t.Log("rewinding 500 files took", time.Since(start))
	limited := w.postRewind(id, "rewind", object{"before_turn": 1})
	assert.Equal(t, []string{"fits"}, limited.Restored)
	assert.Len(t, limited.Skipped, 502)
	assert.True(t, limited.CanRevert)
	assert.Equal(t, done.HeadSHA, limited.RevertCommit)

	w.pushedFiles(id)
	w.push(done.HeadRef, map[string]string{"a/7": "mine"})
	assert.Len(t, w.postRewind(id, "revert", object{"commit": limited.RevertCommit}).Restored, 501)
	assert.Equal(t, []string{"a/7", "check.sh", "price.txt"}, w.pushedFiles(id))
}

func TestMergedWorkIsRevertedByANewPullRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).serve().enable(nil)
	w.push("main", map[string]string{"list.txt": "a\nb\nc\nd\ne\n"})
	id := w.submit("Fix the list", Bash("sed -i s/a/A/ list.txt; touch new.txt"), Say("Done."))
	require.NoError(t, w.repo.Merge(w.writer, w.waitIdle(id, "in_review").PullRequest.Number))
	w.waitTask(id, func(t apiTask) bool { return t.Phase == "merged" })
	w.push("main", map[string]string{"list.txt": "A\nb\nc\nd\nE\n"})

	var revert, again apiTask
	w.must(http.MethodPost, "/api/agents/tasks/"+id+"/revert-merged", nil, &revert)
	w.must(http.MethodPost, "/api/agents/tasks/"+id+"/revert-merged", nil, &again)
	assert.Equal(t, revert.ID, again.ID)
	assert.NotContains(t, w.pushedFiles(revert.ID), "new.txt")
	assert.Equal(t, "a\nb\nc\nd\nE\n", w.file(revert.HeadRef, "list.txt"))
	assert.NotNil(t, w.waitIdle(revert.ID, "in_review").PullRequest)
	assert.Empty(t, w.model.Requests("Revert the work"))

	w.act(revert.ID, "close", nil)
	w.push("main", map[string]string{"list.txt": "AA\n"})
	w.model.Script("Revert the work", Bash("cat list.txt; echo aa > list.txt"), Say("Reverted."))
	w.must(http.MethodPost, "/api/agents/tasks/"+id+"/revert-merged", nil, &again)
	assert.NotContains(t, w.pushedFiles(again.ID), "new.txt")
	assert.Contains(t, w.model.Requests("Revert the work")[1].LastToolResult(), "<<<<<<<")
}

// slowCheckpoint returns commands that install a slow git filter. It stalls the first checkpoint that reads new.txt,
// while git's index is locked.
func slowCheckpoint(seconds string) string {
	return `echo 'new.txt filter=slow' >> .git/info/attributes
		touch .git/stall; git config filter.slow.clean 'rm .git/stall 2>/dev/null && sleep ` + seconds + `; cat'; `
}

func TestAStopThatIsContinuedAtOnceKeepsTheLastTurn(t *testing.T) {
	w := usualWorld(t, priceCheck)
	seconds := strconv.Itoa(18_000_000 + os.Getpid())
	hold := NewHold()
	id := w.submit("Fix the price", Bash(slowCheckpoint(seconds)+"echo 3 > price.txt; echo kept > new.txt"),
		hold.Then(Say("Done.")))
	w.eventually("the checkpoint", func() bool { return running("sleep\x00"+seconds) == 1 })
	w.act(id, "stop", nil)
	w.act(id, "retry", nil)
	hold.Release()
	assert.Equal(t, "kept\n", w.file(w.waitIdle(id, "in_review").HeadRef, "new.txt"))
}

func TestAStopKeepsATurnWhoseCheckpointIsBeingTakenAndItCanBeRewoundAndContinued(t *testing.T) {
	w := usualWorld(t, priceCheck)
	seconds := strconv.Itoa(8_000_000 + os.Getpid())
	hold := NewHold()
	id := w.submit("Fix the price", setPrice("2"),
		Bash(slowCheckpoint(seconds)+"echo 3 > price.txt; echo kept | tee new.txt"), hold.Then(Say("Done.")))
	w.eventually("the checkpoint", func() bool { return running("sleep\x00"+seconds) == 1 })
	w.act(id, "stop", nil)
	branch := w.waitIdle(id, "stopped").HeadRef
	pushed := func(price string) {
		t.Helper()
		w.eventually("the price "+price,
			func() bool { saved, _ := w.repo.File(branch, "price.txt"); return saved == price+"\n" })
		w.waitIdle(id, "stopped")
	}
	pushed("3")
	assert.Zero(t, running("sleep\x00"+seconds))

	assert.Equal(t, []string{"new.txt", "price.txt"}, w.postRewind(id, "rewind", object{"before_turn": 2}).Restored)
	pushed("2")
	w.postRewind(id, "undo-rewind", nil)
	pushed("3")

	hold.Release()
	w.act(id, "retry", nil)
	assert.True(t, w.waitIdle(id, "in_review").Evidence.Verified)
	assert.Equal(t, "kept\n", w.file(branch, "new.txt"))
	requests := w.model.Requests("Fix the price")
	assert.Equal(t, "kept\n[exit code 0]", requests[len(requests)-1].LastToolResult())
}
