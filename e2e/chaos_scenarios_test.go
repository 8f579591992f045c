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

// scenarioKind says how a task in the chaos test should go.
type scenarioKind string

const (
	passes      scenarioKind = "passes"
	revises     scenarioKind = "passes once it has been revised"
	failsMatrix scenarioKind = "fails one job of GitHub's matrix until it has been revised"
	// neverPasses is the only kind that ends in needs_human.
	neverPasses scenarioKind = "never passes"
	givesUp     scenarioKind = "gives up until it is told more"
	steered     scenarioKind = "is steered while it works"
	followedUp  scenarioKind = "is followed up on its pull request"
	hitsOutage  scenarioKind = "hits an outage of the model"

	followUpText = "One more line, please."
)

var scenarioKinds = []scenarioKind{
	passes, revises, failsMatrix, neverPasses, givesUp, steered, followedUp, hitsOutage,
}

// scenario is one task in the chaos test. It scripts the model's replies, and tracks what the task's owner has done.
type scenario struct {
	title string
	kind  scenarioKind
	// hasEngine is set if Claude Code does the task, in place of the built-in agent.
	hasEngine bool
	// issue is the number of the assigned issue, or 0 if the task was submitted through the API.
	issue int
	// task is the API's latest view of the task.
	task chaosTask

	// steering holds back the model's second reply until the owner has sent a message.
	steering *Hold
	// outageIsOver is set once the task has escalated for an outage, which ends the model's scripted one.
	outageIsOver           atomic.Bool
	followUpSent, finished bool
}

func (e *scenario) String() string {
	return fmt.Sprintf("%s of %s, which %s: %+v %+v", e.title, e.agent(), e.kind, e.task.apiTask, e.task.Escalation)
}

func (e *scenario) agent() string {
	if e.hasEngine {
		return claudeCode.kind
	}
	return "built-in"
}

func (e *scenario) is(t chaosTask) bool { return strings.Contains(t.Name, e.title) }

func countContaining(texts []string, part string) int {
	return len(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !strings.Contains(text, part) }))
}

// expectedTurns is how many turns should add a line: two, plus one for each failed check and each follow-up.
func expectedTurns(req Request) int {
	return 2 + countContaining(req.UserMessages(), "want 3, got 2") + countContaining(req.UserMessages(), followUpText)
}

// reply is the scripted model. Each turn appends its number to a file. The number is the count of successful tool
// results in the request, so only a turn that was reported as interrupted is repeated. A turn that Handoff lost or ran
// twice therefore shows in the file.
func (e *scenario) reply(req Request) Step {
	// An engine's conversation lacks a paused turn, and a notice has that turn's results instead.
	turn := countContaining(req.ToolResults(), "added a line") + countContaining(req.UserMessages(), "a line with ***")
	done := turn >= expectedTurns(req)
	switch {
	case e.kind == hitsOutage && turn == 1 && !e.outageIsOver.Load():
		return modelFailure
	case done && e.kind == givesUp && countContaining(req.UserMessages(), followUpText) == 0:
		return Say("Blocked: how many lines?")
	case done:
		return Say("Done.")
	}
	price := 3
	if e.kind == neverPasses || e.kind == revises && turn < 2 {
		price = 2
	}
	priceOnMac := 3
	if e.kind == failsMatrix && turn < 2 {
		priceOnMac = 2
	}
	shell := Bash
	if e.hasEngine {
		shell = claudeCode.shell
	}
	undo := ""
	if countContaining(req.UserMessages(), "It was cut short") > 0 {
		undo = fmt.Sprintf("sed -i /^%d$/d turns.txt; ", turn)
	}
	// Only the image sets SUITE.
	step := shell(
		undo + fmt.Sprintf(`echo %d >> turns.txt; echo %d > price.txt; echo %d > mac.txt; sleep 3000 >/dev/null 2>&1 &
test -n "$SHOP_SECRET" && echo "added a line with $SHOP_SECRET${SUITE:+ in the image}"`, turn, price, priceOnMac),
	)
	if e.kind == steered && turn == 1 {
		return e.steering.Then(step)
	}
	return step
}

// delegate starts every other task by API, and the rest by assigning an issue. Only the API can name an engine.
func (c *chaos) delegate(kind scenarioKind, fault modelFault) {
	e := &scenario{title: fmt.Sprintf("Scenario %05d", len(c.scenarios)), kind: kind, steering: NewHold()}
	e.hasEngine = *chaosEngine && len(c.scenarios)%4 == 1
	steps := slices.Repeat([]Step{Func(e.reply)}, 100)
	faultyStep := c.random.IntN(3)
	if fault.corrupt != nil {
		recordFault := c.expect(fault.name)
		steps[faultyStep] = Once(Func(func(req Request) Step {
			recordFault()
			return fault.corrupt(e.reply(req))
		}), steps[faultyStep])
	}
	c.model.Script(e.title, steps...)
	c.scenarios = append(c.scenarios, e)
	if len(c.scenarios)%2 == 0 {
		c.eventually("a task to be accepted", func() bool {
			return c.try(http.MethodPost, "/api/agents/repos/"+c.repo.CurrentName()+"/tasks",
				object{"prompt": e.title, "create_pull_request": true, "engine": e.agent()}, &e.task)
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

// actAsOwner takes the next step that the task's owner would take, and reports whether the scenario is finished.
func (c *chaos) actAsOwner(e *scenario) bool {
	t := e.task
	act := func(verb string, body any) bool {
		return c.try(http.MethodPost, "/api/agents/tasks/"+t.ID+"/"+verb, body, &e.task)
	}
	escalated := func(kind string) bool { return t.Phase == "needs_human" && t.Escalation.Kind == kind }
	switch {
	case escalated("outage") && strings.Contains(t.Escalation.NextStep, "goes on by itself"):
		e.outageIsOver.Store(true)
		c.record(escalatedForOutage)
	case escalated("outage"): // Its workers kept dying.
		e.outageIsOver.Store(true)
		act("retry", nil)
	case escalated("checks_failed") && e.kind == neverPasses:
		return true
	case escalated("gave_up") && e.kind == givesUp && !e.followUpSent:
		e.followUpSent = act("messages", object{"prompt": followUpText})
	case t.Phase == "needs_human":
		require.FailNow(c.t, "a transient fault was treated as permanent", "%v", e)
	case e.kind == steered && !e.followUpSent && t.ID != "":
		select {
		case <-e.steering.Reached():
			if countContaining(c.childProcesses(), "sleep") > 0 {
				c.record(childProcessSeen)
			}
			e.followUpSent = act("messages", object{"prompt": followUpText})
			if e.followUpSent {
				e.steering.Release()
			}
		default:
		}
	case t.Phase != "in_review" || t.PullRequest == nil:
		// The task is still in progress.
	case e.kind == followedUp && !e.followUpSent:
		require.NoError(c.t, c.repo.Comment(c.writer, t.PullRequest.Number, "@machine "+followUpText))
		e.followUpSent = true
	default:
		return e.kind != followedUp || slices.ContainsFunc(c.commentsOn(t.PullRequest.Number), saysDone)
	}
	return false
}
