package task

import (
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/untrusted"
)

// Action is what the audit log keeps of a fact.
type Action struct {
	// Name is a subject and a verb, such as "task.stopped".
	Name, Detail string
	// Told is the text after the person's name in the timeline. It is empty if another entry says the same.
	Told string
}

// audited is a fact that a person causes, or that changes something outside Handoff.
type audited interface{ action(after Task) Action }

// ActionOf returns the audit entry for the fact that produced t. Not every fact has one.
func (t Task) ActionOf(fact Fact) (Action, bool) {
	if fact, ok := fact.(audited); ok {
		return fact.action(t), true
	}
	return Action{}, false
}

// excerpt is enough to recognise a text by. The task's log has all of it.
func excerpt(text string) string { return untrusted.Line(text, 200) }

func (Submitted) action(t Task) Action { return Action{Name: "task.submitted", Detail: t.Title} }

func (ExportSubmitted) action(t Task) Action { return Action{Name: "memory.exported", Detail: t.Title} }

func (RevertSubmitted) action(t Task) Action {
	return Action{Name: "task.revert_submitted", Detail: "Takes back the task " + t.Reverts}
}

func (f MessageReceived) action(Task) Action {
	return Action{Name: "task.message_sent", Detail: excerpt(f.Message.Text)}
}

func (f Answered) action(Task) Action {
	if f.Answer.Approved {
		return Action{Name: "task.approved_request", Detail: "Request " + f.ID}
	}
	return Action{Name: "task.answered", Detail: "Request " + f.ID + ". " + excerpt(f.Answer.Text)}
}

func (RetryRequested) action(Task) Action {
	return Action{Name: "task.continued", Told: "had the task continue"}
}

func (StopRequested) action(Task) Action  { return Action{Name: "task.stopped"} }
func (CloseRequested) action(Task) Action { return Action{Name: "task.closed"} }

func (PullRequestWanted) action(Task) Action {
	return Action{Name: "task.pull_request_requested", Told: "asked for a pull request"}
}

func (f RuleAllowed) action(Task) Action { return Action{Name: "task.host_allowed", Detail: f.Rule} }

func (Rewound) action(t Task) Action {
	return Action{Name: "task.rewound", Detail: "Now at " + t.Tip()}
}

func (RewindUndone) action(t Task) Action {
	return Action{Name: "task.rewind_undone", Detail: "Now at " + t.Tip()}
}

func (f PushHeld) action(Task) Action { return Action{Name: "push.held", Detail: f.Hold.Commit} }

func (f PushApproved) action(Task) Action {
	return Action{Name: "push.approved", Detail: f.Commit, Told: "approved the push of " + Short(f.Commit)}
}

func (f Pushed) action(t Task) Action {
	return Action{Name: "published.push", Detail: f.Commit + " to " + t.HeadRef}
}

func (f OutageIssueOpened) action(Task) Action {
	return Action{Name: "published.outage_issue", Detail: f.Link.URL}
}

func (f PullRequestEnded) action(t Task) Action {
	if f.Merged {
		return Action{Name: "pull_request.merged", Detail: t.PullRequest.URL}
	}
	return Action{Name: "pull_request.closed", Detail: t.PullRequest.URL}
}

func (PullRequestReopened) action(t Task) Action {
	return Action{Name: "pull_request.reopened", Detail: t.PullRequest.URL}
}

// Published returns the audit entry for a publication that changed GitHub. The fact Pushed records pushes.
// Comments and descriptions are edited as the task goes on, so their entries name the phase that they reported.
func (t Task) Published(kind Publish) (Action, bool) {
	action := Action{Name: "published." + string(kind)}
	told := " (" + t.Phase.Words() + ")"
	switch kind {
	case Acknowledge:
		action.Detail = t.Issue.URL + told
	case Reply:
		var requests []string
		for _, request := range t.GitHubRequests() {
			requests = append(requests, fmt.Sprintf("#%d %s", request.Number, request.Key))
		}
		action.Detail = "To " + strings.Join(requests, ", ") + told
	case PullRequest:
		action.Detail = t.PullRequest.URL + " at " + t.PushedSHA + told
	case RequestReview, ReviewThreads:
		action.Detail = t.PullRequest.URL + " at " + t.PushedSHA
	case NeedsHumanIssue, CloseNeedsHumanIssue:
		action.Detail = t.NeedsHumanIssue.URL
	default:
		return action, false
	}
	return action, true
}
