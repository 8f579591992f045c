package pages

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

func blockNote(p event.FirewallBlocked) *note {
	return &note{"warning", fmt.Sprintf("The firewall blocked %s: %s.", p.Address, p.Reason)}
}

func hostsNote(p event.HostsReached) *note {
	hosts := slices.Sorted(maps.Keys(p.Requests))
	if p.Others > 0 {
		hosts = append(hosts, "and other hosts with "+task.Count(p.Others, "request"))
	}
	return &note{"", p.Source + " reached " + strings.Join(hosts, ", ") + "."}
}

// note is a line from Handoff itself. Tone is its class in the style sheet.
type note struct{ Tone, Text string }

// aside is secondary text, such as the model's reasoning. It is shown folded unless it has a Tone.
type aside struct{ Who, What, Text, Tone string }

// noteOf returns the one-line note to show for an event, or nil if it needs none.
func noteOf(e event.Event) (n *note) {
	event.On(e, func(p event.SessionInfo) { n = &note{"info-" + p.InfoType, p.Message} })
	event.On(e, func(p event.SessionWarning) { n = &note{"warning", p.Message} })
	event.On(e, func(p event.SessionError) { n = &note{"error", p.Message} })
	event.On(e, func(p event.FirewallBlocked) { n = blockNote(p) })
	event.On(e, func(p event.HostsReached) { n = hostsNote(p) })
	event.On(e, func(p event.PersonActed) { n = &note{"person", p.By + " " + p.Text + "."} })
	event.On(e, func(p event.PhaseChanged) { n = phaseNote(p) })
	event.On(e,
		func(p event.SkillInvoked) { n = &note{"", fmt.Sprintf("Loaded the skill %s from %s.", p.Name, p.Path)} })
	event.On(e, func(event.CompactionStart) {
		n = &note{"info-compaction", "Shortening the conversation, which nearly fills the context."}
	})
	event.On(e, func(p event.HookEnd) {
		// Only an allow needs a note. A hook's failure is also logged as a warning, its block as a message, and its
		// other decisions are shown with the call.
		if p.HookType == hook.PreToolUse && p.Decision == hook.Allow && p.Reason != "" {
			n = &note{"", fmt.Sprintf("A preToolUse hook allowed a call of %s: %s", p.ToolName, p.Reason)}
		}
	})
	return n
}

func phaseNote(moved event.PhaseChanged) *note {
	switch phase := task.Phase(moved.Phase); {
	case phase.Running() && moved.Reason == "", phase == task.WaitingForUser:
		return nil // The entries around this one already show that work continues, or show the question.
	case moved.Reason == "" || strings.HasPrefix(moved.Reason, phaseLabel(phase)):
		return &note{moved.Phase, cmp.Or(moved.Reason, phaseLabel(phase))}
	default:
		return &note{moved.Phase, phaseLabel(phase) + ": " + moved.Reason}
	}
}

func selectionNote(p event.SubagentSelected) *note {
	tools := "all tools"
	if len(p.Tools) > 0 {
		tools = "these tools: " + strings.Join(p.Tools, ", ")
	} else if p.Tools != nil {
		tools = "no tools"
	}
	return &note{"", fmt.Sprintf("The agent %s leads, with %s.", cmp.Or(p.AgentDisplayName, p.AgentName), tools)}
}

// asideOf returns the aside for an event, such as reasoning or a message from Handoff to the agent, or nil.
func asideOf(e event.Event) (a *aside) {
	event.On(e, func(p event.Reasoning) { a = &aside{Who: "Reasoning", Text: p.Content} })
	event.On(e, func(p event.UserMessage) {
		switch {
		case p.Cause == event.CauseStopHook:
			a = &aside{"A stop hook", "kept the agent working", p.Content, "warning"}
		case p.Source != "":
			a = &aside{Who: "Handoff", What: "wrote to the agent", Text: p.Content}
		}
	})
	event.On(e, func(p event.MemoriesRecalled) { a = recallAside(p) })
	event.On(e, func(p event.CompactionComplete) {
		a = &aside{
			Who: "Handoff", What: "shortened the conversation from " + task.Count(int(p.PreCompactionTokens), "token"),
			Text: cmp.Or(p.SummaryContent, "The output of older calls was removed. Everything else was kept."),
		}
	})
	return a
}
