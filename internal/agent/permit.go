package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/agent/permission"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/untrusted"
)

// unanswered is the error that ends a run while a question waits for a person.
type unanswered struct{ event.Question }

func (*unanswered) Error() string { return ErrUnanswered.Error() }

// permit returns why a call may not run, or "" if it may. A denial by a hook or a rule is final. A call
// that no rule allows can be approved by a skill, a hook or a person. A call that a rule or a hook asks about can be
// approved only by a person.
func (r *run) permit(ctx context.Context, call model.ToolCall, guard hook.Output) (refusal string, err error) {
	if guard.Decision == hook.Deny {
		return r.deny(call, event.DeniedByHook, "Denied by a preToolUse hook: "+guard.Reason, ""), nil
	}
	decision := permission.Decision{Verdict: permission.Allowed}
	id := r.tools.byName[call.Name].id
	request := permission.Request{
		Tool:       call.Name,
		Arguments:  call.Arguments,
		Server:     id.Server,
		ServerTool: id.ServerTool,
	}
	if r.cfg.Policy != nil {
		decision, err = r.decide(ctx, request)
		if err != nil {
			return "", fmt.Errorf("deciding on a call of %s: %w", call.Name, err)
		}
	}
	switch {
	case decision.Verdict == permission.Denied:
		refusal = r.deny(call, event.DeniedByRules, "Denied: "+decision.Reason, "")
	case decision.Verdict == permission.Asked:
		refusal, err = r.seekApproval(ctx, call, decision)
	case guard.Decision == hook.Ask:
		asked := permission.Decision{Kind: "hook", Reason: "A preToolUse hook asks for approval: " + guard.Reason}
		refusal, err = r.seekApproval(ctx, call, asked)
	case decision.Verdict == permission.Unapproved && guard.Decision != hook.Allow:
		refusal, err = r.askHooksThenPerson(ctx, call, decision)
	}
	return refusal, err
}

// decide applies the rules to a call, and then the allowed-tools of the skills in use. Like a hook, a skill cannot
// override a deny or an ask rule.
func (r *run) decide(ctx context.Context, request permission.Request) (permission.Decision, error) {
	decision, err := r.cfg.Policy.Decide(ctx, request)
	if err != nil || decision.Verdict != permission.Unapproved || !r.cfg.TrustsSkills {
		return decision, err
	}
	return r.cfg.Policy.WithSkillTools(r.toolsAllowedBySkills()).Decide(ctx, request)
}

func (r *run) askHooksThenPerson(
	ctx context.Context, call model.ToolCall, decision permission.Decision,
) (string, error) {
	out, err := r.fire(ctx, hook.Input{Event: hook.PermissionRequest, ToolName: call.Name, ToolArgs: call.Arguments})
	switch {
	case err != nil || out.Decision == hook.Allow:
		return "", err
	case out.Decision == hook.Deny:
		refusal := r.deny(call, event.DeniedByHook, "Denied by a permissionRequest hook: "+out.Reason, "")
		if out.Interrupt {
			err = &halted{"A hook stopped the agent: " + untrusted.Sentence(cmp.Or(out.Reason, decision.Reason))}
		}
		return refusal, err
	}
	return r.seekApproval(ctx, call, decision)
}

// seekApproval asks a person to approve a call. It returns why the call is refused, or "" if it is approved.
func (r *run) seekApproval(ctx context.Context, call model.ToolCall, decision permission.Decision) (string, error) {
	reason := untrusted.Sentence(r.cfg.Redact(decision.Reason))
	if r.cfg.Ask == nil {
		refusal := "Permission denied, and there is nobody to ask. " + reason
		if decision.Suggest != "" {
			refusal += " The user can allow it with " + decision.Suggest + "."
		}
		return r.deny(call, event.DeniedForNoAnswer, refusal, ""), nil
	}
	t := r.tools.byName[call.Name]
	question := event.Question{
		ID:         r.requestID(call),
		Text:       reason,
		Tool:       call.Name,
		Arguments:  call.Arguments,
		Kind:       decision.Kind,
		ToolCallID: call.ID,
		Server:     t.id.Server,
		ServerTool: t.id.ServerTool,
		ReadOnly:   t.ReadOnly,
	}
	answer, err := r.askPerson(ctx, call, question, "permission_prompt", event.PermissionRequested{
		RequestID: question.ID,
		PermissionRequest: event.PermissionRequest{
			Kind: decision.Kind, ToolCallID: call.ID, ToolName: call.Name, Arguments: call.Arguments, Reason: reason,
		},
	})
	switch {
	case err != nil:
		return "", err
	case !answer.Approved:
		return r.deny(call, event.DeniedByUser, paragraphs("A person refused this call.", answer.Text), answer.By), nil
	}
	r.record(event.PermissionCompleted{
		RequestID:  question.ID,
		ToolCallID: call.ID,
		Result:     event.PermissionResult{Kind: event.Approved},
		By:         answer.By,
	})
	// Store the approval before the call runs, so that a crash cannot lead to one approval running the call twice.
	return "", r.cfg.Log.Flush(ctx)
}

// deny records that a call was refused, and returns the redacted reason.
func (r *run) deny(call model.ToolCall, outcome, reason, by string) string {
	reason = r.cfg.Redact(reason)
	r.record(event.PermissionCompleted{
		RequestID:  r.requestID(call),
		ToolCallID: call.ID,
		Result:     event.PermissionResult{Kind: outcome},
		Reason:     reason,
		By:         by,
	})
	return reason
}

// requestID identifies a question about a call. It hashes the arguments, so that an approval applies only
// to what the person saw.
func (r *run) requestID(call model.ToolCall) string {
	key := fmt.Sprintf("%s\x00%d\x00%s\x00%s\x00%s", r.id, r.conv.turn, call.ID, call.Name, call.Arguments)
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%x", sum[:12])
}

// askPerson puts a question to a person. The question is logged only once, however many runs it takes to
// get the answer.
func (r *run) askPerson(
	ctx context.Context, call model.ToolCall, question event.Question, notice string, logged event.Payload,
) (event.Answer, error) {
	r.team.asking.Lock()
	defer r.team.asking.Unlock()
	r.mu.Lock()
	isNew := r.conv.progress[call.ID].asking != question.ID
	r.mu.Unlock()
	if isNew {
		r.record(logged)
		notification := hook.Input{Event: hook.Notification, NotificationType: notice, Message: question.Text}
		if _, err := r.fire(ctx, notification); err != nil {
			return event.Answer{}, err
		}
	}
	answer, err := r.cfg.Ask(ctx, question)
	if errors.Is(err, ErrUnanswered) {
		err = &unanswered{question}
	}
	return answer, err
}
