package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

type errandKind string

const (
	passes  errandKind = "passes"
	revises errandKind = "passes once it has been revised"
	// neverPasses is the only kind that ends with a person.
	neverPasses errandKind = "never passes"
	givesUp     errandKind = "gives up until it is told more"
	steered     errandKind = "is steered while it works"
	followedUp  errandKind = "is followed up on its pull request"
	meetsOutage errandKind = "meets an outage of the model"

	remark = "One more line, please."
)

var errandKinds = []errandKind{passes, revises, neverPasses, givesUp, steered, followedUp, meetsOutage}

// errand is a task, with its model and its owner.
type errand struct {
	title string
	kind  errandKind
	// issue is the one that was assigned, unless the task came by API.
	issue int
	// task is as it was last seen.
	task chaosTask

	steering           *Hold
	continued          atomic.Bool
	remarked, finished bool
}

func (e *errand) String() string {
	return fmt.Sprintf("%s, which %s: %+v %+v", e.title, e.kind, e.task.apiTask, e.task.Escalation)
}

func (e *errand) is(t chaosTask) bool { return strings.Contains(t.Name, e.title) }

func containing(texts []string, part string) int {
	return len(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !strings.Contains(text, part) }))
}

// turnsOwed is two, and one more for each failed check and each remark.
func turnsOwed(req Request) int {
	return 2 + containing(req.UserMessages(), "want 3, got 2") + containing(req.UserMessages(), remark)
}

// reply has each turn add its number to a file. The model believes what it is told: it repeats a turn that was
// interrupted, and no other. So a turn that was lost or run twice shows in the file.
func (e *errand) reply(req Request) Step {
	turn := containing(req.ToolResults(), "added a line")
	switch done := turn >= turnsOwed(req); {
	case e.kind == meetsOutage && turn == 1 && !e.continued.Load():
		return modelFailure
	case done && e.kind == givesUp && containing(req.UserMessages(), remark) == 0:
		return Say("Blocked: how many lines?")
	case done:
		return Say("Done.")
	}
	price := 3
	if e.kind == neverPasses || e.kind == revises && turn < 2 {
		price = 2
	}
	step := Bash(fmt.Sprintf(`echo %d >> turns.txt; echo %d > price.txt; sleep 3000 >/dev/null 2>&1 &
test -n "$SHOP_SECRET" && echo "added a line with $SHOP_SECRET"`, turn, price))
	if e.kind == steered && turn == 1 {
		return e.steering.Then(step)
	}
	return step
}

// delegate starts every other task by API, and the rest by assigning an issue.
func (c *chaos) delegate(kind errandKind, fault modelFault) {
	e := &errand{title: fmt.Sprintf("Errand %05d", len(c.errands)), kind: kind, steering: NewHold()}
	steps := slices.Repeat([]Step{Func(e.reply)}, 100)
	if at := c.random.IntN(3); fault.spoil != nil {
		met := c.plan(fault.name)
		steps[at] = Once(Func(func(req Request) Step { met(); return fault.spoil(e.reply(req)) }), steps[at])
	}
	c.model.Script(e.title, steps...)
	c.errands = append(c.errands, e)
	if len(c.errands)%2 == 0 {
		c.eventually("a task to be accepted", func() bool {
			return c.try(http.MethodPost, "/api/agents/repos/"+repoName+"/tasks",
				object{"prompt": e.title, "create_pull_request": true}, &e.task)
		})
		return
	}
	if c.dropsWebhooks {
		c.github.HoldDeliveries()
		defer c.github.DropDeliveries()
	}
	var err error
	c.dropsWebhooks = false
	e.issue, err = c.repo.OpenIssue(c.writer, e.title, "Add the lines.")
	require.NoError(c.t, err)
	require.NoError(c.t, c.repo.Assign(c.writer, e.issue, c.machine.Login))
}

// tend does what the errand's owner would, and reports whether it has come to its end.
func (c *chaos) tend(e *errand) bool {
	t := e.task
	act := func(verb string, body any) bool {
		return c.try(http.MethodPost, "/api/agents/tasks/"+t.ID+"/"+verb, body, &e.task)
	}
	escalated := func(kind string) bool { return t.Phase == "needs_human" && t.Escalation.Kind == kind }
	switch {
	case escalated("outage"):
		e.continued.Store(true)
		if act("retry", nil) {
			c.meet(continuedAfterOutage)
		}
	case escalated("checks_failed") && e.kind == neverPasses:
		return true
	case escalated("gave_up") && e.kind == givesUp && !e.remarked:
		e.remarked = act("messages", object{"prompt": remark})
	case t.Phase == "needs_human":
		require.FailNow(c.t, "a passing fault was taken for a lasting one", "%v", e)
	case e.kind == steered && !e.remarked && t.ID != "":
		select {
		case <-e.steering.Reached():
			if containing(c.offspring(), "sleep") > 0 {
				c.meet(offspringSeen)
			}
			e.remarked = act("messages", object{"prompt": remark})
			if e.remarked {
				e.steering.Release()
			}
		default:
		}
	case t.Phase != "in_review" || t.PullRequest == nil:
	case e.kind == followedUp && !e.remarked:
		require.NoError(c.t, c.repo.Comment(c.writer, t.PullRequest.Number, "@machine "+remark))
		e.remarked = true
	default:
		return e.kind != followedUp || slices.ContainsFunc(c.commentsOn(t.PullRequest.Number), saysDone)
	}
	return false
}
