package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestACheckOfTheTitleIsMendedWithoutACommit(t *testing.T) {
	w := usualWorld(t, nil)
	id := w.submit("Fix the price", setPrice("3"), Say("Set the price"), Say("fix: set the price"))
	first := w.waitIdle(id, "in_review")
	w.repo.AddCheckRun(first.HeadSHA, githubtest.CheckRun{Name: "title", Conclusion: "failure", Log: "Name a type."})
	w.waitTask(id, func(t apiTask) bool { return t.Attempts == 2 && t.Phase == "checking" })
	w.eventually("the new title", func() bool { return w.repo.PullRequests()[0].Title == "fix: set the price" })

	w.repo.AddCheckRun(first.HeadSHA, githubtest.CheckRun{Name: "title", Conclusion: "success"})
	assert.Equal(t, first.HeadSHA, w.waitIdle(id, "in_review").HeadSHA)
}
