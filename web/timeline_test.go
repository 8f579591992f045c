package web_test

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// outline is the timeline's text, with each sub-agent's entries in brackets.
func (s *site) outline(w *work) string {
	_, page, _ := strings.Cut(s.page("/tasks/"+w.ID), `<ol id="timeline" class="timeline">`)
	page, _, _ = strings.Cut(page, `<div id="draft">`)
	page = regexp.MustCompile(`<ol [^>]*>`).ReplaceAllString(strings.ReplaceAll(page, "</ol>", " ] "), " [ ")
	page = regexp.MustCompile(`<time.*?</time>|<[^>]*>`).ReplaceAllString(page, " ")
	return html.UnescapeString(strings.Join(strings.Fields(page), " "))
}

// startSubagent returns the sub-agent's ID.
func (w *work) startSubagent(caller, callID, name string) string {
	id := strings.TrimPrefix(caller+"/1-"+callID, "/")
	w.recordBy(caller, event.ToolStart{ToolCallID: callID, ToolName: "task"})
	w.recordBy(id, event.SubagentStarted{Subagent: event.Subagent{ToolCallID: callID, AgentName: name}})
	return id
}

func result(callID, content string) event.ToolComplete {
	return event.ToolComplete{ToolCallID: callID, Result: &event.ToolResult{Content: content}}
}

func TestInterleavedSubagentsFormATree(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	left := w.startSubagent("", "a", "left")
	right := w.startSubagent("", "b", "right")
	w.recordBy(left, event.UserMessage{Content: "Look left"}, event.ToolStart{ToolCallID: "a", ToolName: "view"})
	w.recordBy(right, event.ToolStart{ToolCallID: "a", ToolName: "grep"})
	w.recordBy(left, result("a", "viewed"), event.TurnEnd{})
	w.recordBy(right, result("a", "found"), event.TurnEnd{})
	inner := w.startSubagent(right, "functions/a", "inner")
	w.recordBy(inner, event.UserMessage{Content: "Dig"}, event.SubagentFailed{Error: "No <model>."})
	w.recordBy(left, event.AssistantMessage{Content: "Nothing"},
		event.SubagentCompleted{DurationMs: 61_400, TotalTokens: 12345, TotalToolCalls: 1})
	w.record(result("a", "relayed"))

	assert.Contains(t, s.outline(w), "task relayed left Completed 1m1s · 12,345 tokens · 1 call "+
		"[ Prompt from the main agent Look left view viewed left Nothing ] "+
		"task right Running [ grep found task inner Failed 0 tokens · 0 calls [ Prompt from right Dig ] No <model>. ]")
	w.save(store.Progress{Fact: task.Asked{Question: mayDeploy}})
	assert.Contains(t, s.outline(w), "right Paused")
}

func TestASubagentLongerThanAPageComesInPartsAndStaysLive(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	w.record(event.AssistantMessage{Content: "An earlier turn"}, event.TurnEnd{})
	worker := w.startSubagent("", "a", "worker")
	var wanted []string
	for i := range 350 {
		wanted = append(wanted, fmt.Sprint("result-", i))
		w.recordBy(worker, event.ToolStart{ToolCallID: "a", ToolName: "view"}, result("a", wanted[i]), event.TurnEnd{})
	}
	page := s.page("/tasks/" + w.ID)
	assert.Equal(t, 100, strings.Count(page, "result-"))
	require.Len(t, loads(page), 2)
	assert.Contains(t, s.page(loads(page)[0]), "An earlier turn")
	all := page
	for next := loads(page)[1:]; len(next) > 0; {
		part := s.page(next[0])
		all = part + all
		next = loads(part)
	}
	assert.Equal(t, wanted, regexp.MustCompile(`result-\d+`).FindAllString(all, -1))

	stream := s.listen(
		"/tasks/" + w.ID + "/live?after=" + regexp.MustCompile(`data-after="(\d+)"`).FindStringSubmatch(page)[1],
	)
	stream.htmlUntil(`id="task-head"`)
	s.publish(w.ID, event.MessageDelta{MessageID: "m", DeltaContent: "The main "})
	delta := event.NewEphemeral(event.MessageDelta{MessageID: "s", DeltaContent: "Whispered"})
	delta.AgentID = worker
	s.Store.Hub.Publish(live.Notice{Topic: w.ID, Event: &delta})
	s.publish(w.ID, event.MessageDelta{MessageID: "m", DeltaContent: "draft"})
	assert.NotContains(t, stream.htmlUntil("The main draft"), "Whispered")

	w.recordBy(worker, event.AssistantMessage{Content: "Done"}, event.SubagentCompleted{})
	assert.Regexp(t, `(?s)id="entry-7" data-into="timeline".*Completed.*id="timeline-7".*data-into="timeline-7".*Done`,
		stream.htmlUntil("Done"))
}

func TestAPausedTurnShowsWhoDecidedWhatAndWhy(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	selected := event.SubagentSelected{AgentName: "docs", Tools: []string{"view", "bash"}}
	call := func(id, name string) event.Payload { return event.ToolStart{ToolCallID: id, ToolName: name} }
	decided := func(id, kind, reason, by string) event.Payload {
		return event.PermissionCompleted{
			ToolCallID: id,
			Result:     event.PermissionResult{Kind: kind},
			Reason:     reason,
			By:         by,
		}
	}
	w.record(selected, call("1", "ask_user"),
		event.InputRequested{ToolCallID: "1", Question: "Which?", Choices: []string{"This"}}, call("2", "bash"),
		event.PermissionRequested{
			PermissionRequest: event.PermissionRequest{
				ToolCallID: "2",
				Reason:     "A rule.",
				Arguments:  mayDeploy.Arguments,
			},
		})
	for range 500 {
		w.record(event.TurnPaused{})
	}
	w.record(selected, event.InputCompleted{ToolCallID: "1", Answer: "That", By: "Ada"},
		result("1", "The user answered"), decided("2", event.Approved, "", "Ada"), result("2", "deployed"),
		call("3", "edit"), decided("3", event.DeniedByHook, "Denied by a hook: <no>.", ""),
		event.ToolComplete{ToolCallID: "3", Error: &event.ToolError{Message: "Denied by a hook: <no>."}},
		call("4", "create"), decided("4", event.DeniedByUser, "Later.", "Bo"))

	assert.Contains(t, s.outline(w),
		"The agent docs leads, with these tools: view, bash. Agent asked Which? This Ada answered That "+
			"bash make deploy deployed Asked for approval. A rule. Approved by Ada. edit Denied by a hook: <no>. "+
			"create Denied by Bo. Later.")
	assert.Equal(t, 1, strings.Count(s.outline(w), "leads"))
}

func TestOnlyHooksWithSomethingToSayAreShown(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	guard := event.HookStart{HookType: "preToolUse", ToolName: "bash"}
	w.record(event.Reasoning{Content: "Hmm"}, guard, event.HookEnd{HookStart: guard, Success: true, Decision: "allow"},
		event.HookEnd{HookStart: guard, Success: true, Decision: "allow", Reason: "Harmless."}, event.SessionWarning{
			WarningType: "hook",
			Message:     "It timed out.",
		},
		event.HookEnd{HookStart: guard, Error: &event.HookError{Message: "It timed out."}},
		event.UserMessage{Source: event.SourceHandoff, Cause: event.CauseStopHook, Content: "Run the tests"},
		event.SkillInvoked{
			Name: "release",
			Path: "SKILL.md",
		},
		event.CompactionComplete{PreCompactionTokens: 160_000, SummaryContent: "So far"})

	assert.Contains(t, s.outline(w), "Reasoning Hmm A preToolUse hook allowed a call of bash: Harmless. It timed out. "+
		"A stop hook kept the agent working Run the tests Loaded the skill release from SKILL.md. "+
		"Handoff shortened the conversation from 160,000 tokens So far")
	assert.Regexp(t, `class="step">\s*<summary>.*Reasoning`, s.page("/tasks/"+w.ID), "reasoning is folded")
}
