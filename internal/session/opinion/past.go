package opinion

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

// PastTypes are the types of the events that Past reads.
var PastTypes = []string{
	event.UserMessage{}.EventType(),
	event.InputRequested{}.EventType(),
	event.InputCompleted{}.EventType(),
	event.SubagentStarted{}.EventType(),
	event.SubagentFailed{}.EventType(),
	event.Opinion{}.EventType(),
}

// Past is what a second opinion needs from a task's log.
type Past struct {
	// Timeline says which of people's messages a rewind has removed.
	Timeline *event.Timeline
	// Concluded is the newest conclusion, and Failed is a paid failure since then. Either may be nil.
	Concluded, Failed *event.Opinion
	// Interrupted counts the newest runs that never ended, as when their worker died.
	Interrupted int

	// Attachments are the files that came with people's messages, oldest first.
	Attachments []event.Attachment

	// superseded are the conclusions before Concluded, oldest first.
	superseded []event.Opinion
	messages   []Message
	question   string
}

// Add takes the log's next event.
func (p *Past) Add(e event.Event) {
	switch {
	case e.FromSecondOpinion():
		p.addOwn(e)
	case e.AgentID == "" && p.Timeline.Includes(e.Seq):
		p.addPeoples(e)
	}
}

func (p *Past) addOwn(e event.Event) {
	event.On(e, func(event.SubagentStarted) { p.Interrupted++ })
	event.On(e, func(event.SubagentFailed) { p.Interrupted = 0 })
	event.On(e, func(conclusion event.Opinion) {
		p.Interrupted = 0
		p.Failed = nil
		if conclusion.Failure != "" {
			p.Failed = &conclusion
			return
		}
		if p.Concluded != nil {
			p.superseded = append(p.superseded, *p.Concluded)
		}
		p.Concluded = &conclusion
	})
}

// Restored returns the newest conclusion about a commit that has the current files, unless that is Concluded. Findings
// from later looks are kept as fixed, so that no ID is used twice.
func (p *Past) Restored(hasCurrentFiles func(commit string) bool) (_ event.Opinion, found bool) {
	if p.Concluded == nil || hasCurrentFiles(p.Concluded.Commit) {
		return event.Opinion{}, false
	}
	for _, earlier := range slices.Backward(p.superseded) {
		if !hasCurrentFiles(earlier.Commit) {
			continue
		}
		findings := slices.Clone(p.Concluded.Findings)
		for i := range findings {
			findings[i].Fixed = true
		}
		copy(findings, earlier.Findings)
		earlier.Findings = findings
		return earlier, true
	}
	return event.Opinion{}, false
}

func (p *Past) addPeoples(e event.Event) {
	event.On(e, func(message event.UserMessage) {
		if message.Source == "" {
			p.messages = append(p.messages, Message{From: from(message.Author), Text: message.Content})
			for _, a := range message.Attachments {
				if !slices.Contains(p.Attachments, a) {
					p.Attachments = append(p.Attachments, a)
				}
			}
		}
	})
	event.On(e, func(asked event.InputRequested) { p.question = asked.Question })
	event.On(e, func(answer event.InputCompleted) {
		p.messages = append(p.messages,
			Message{From: "The author asked", Text: p.question},
			Message{From: from(answer.By), Text: answer.Answer})
	})
}

// Request returns all that people have asked of the task.
func (p *Past) Request(t task.Task) []Message {
	request := p.messages
	if len(request) == 0 || !strings.Contains(request[0].Text, t.Prompt) {
		request = append([]Message{{From: from(t.Requester.Name), Text: t.Prompt}}, request...)
	}
	if t.Plan.Approved {
		request = append(request, Message{From: "The author's plan, which a person approved", Text: t.Plan.Text})
	}
	return request
}

func from(person string) string { return "From " + cmp.Or(person, "a person") }
