package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// maxStopBlocks is how often in a row a hook may keep an agent from stopping.
	maxStopBlocks = 8
	overruled     = "stop_hook_overruled"
	// blockedMark starts the answer of an agent that could not do its task. The system prompt asks for it.
	blockedMark = "blocked:"

	answerAgain    = "Then give your whole final answer again."
	autopilotNudge = "You have not called task_complete. Carry on with the task, " +
		"or call it now if you are done or blocked."
)

// judgeStop lets autopilot and the stop hooks reject a final answer. They do so by adding a message, which makes the
// model continue. This happens before the turn ends, so a crash cannot skip it.
func (r *run) judgeStop(ctx context.Context) error {
	answer, ok := r.conv.answer()
	if !ok {
		return nil
	}
	if r.awaitsCompletion(answer) && r.conv.continues < r.cfg.MaxContinues {
		r.tell(event.CauseAutopilot, autopilotNudge)
		r.limits.forgetRepeats()
		return nil
	}
	if r.role.quiet || r.cfg.Planning && r.isMain() {
		return nil
	}
	in := hook.Input{Event: hook.AgentStop}
	if !r.isMain() {
		in = r.hookInput(hook.SubagentStop)
		in.Response = answer
	}
	in.StopHookActive = r.conv.stopBlocks > 0
	if isSentBack, err := r.checkAnswer(ctx, answer); isSentBack || err != nil {
		return err
	}
	out, err := r.fire(ctx, in)
	reason := cmp.Or(out.Reason, "A hook says that the work is not finished.")
	switch {
	case err != nil:
		return err
	case out.Decision == hook.Block && r.conv.stopBlocks < maxStopBlocks:
		r.tell(event.CauseStopHook, reason)
		r.limits.forgetRepeats()
	case out.Decision == hook.Block:
		warning := fmt.Sprintf("The %s hook was overruled after %d blocks in a row. It still says: %s",
			in.Event, maxStopBlocks, untrusted.Line(reason, 500))
		r.record(event.SessionWarning{WarningType: overruled, Message: warning})
	case out.Response != nil:
		r.rewrittenAnswer = out.Response
	}
	return nil
}

// checkAnswer applies Config.CheckAnswer, unless another turn could take the agent past a limit.
func (r *run) checkAnswer(ctx context.Context, answer string) (isSentBack bool, err error) {
	isNearLimit := r.limits.warnedOfBudget || r.limits.turns+2 >= r.limits.maxTurns
	if r.cfg.CheckAnswer == nil || !r.isMain() || r.conv.wasSentBack || isNearLimit {
		return false, nil
	}
	problem, err := r.cfg.CheckAnswer(ctx, answer)
	if problem == "" || err != nil {
		return false, err
	}
	r.tell(event.CauseNotice, paragraphs(problem, answerAgain))
	return true, nil
}

// awaitsCompletion reports whether autopilot is still waiting for the model to call task_complete.
func (r *run) awaitsCompletion(answer string) bool {
	return r.cfg.Autopilot && r.isMain() && r.conv.completion == nil && saidBlocked(answer) == ""
}

func (r *run) outcomeOf(answer string) Outcome {
	if r.awaitsCompletion(answer) {
		return Outcome{
			Answer: answer,
			Limit:  fmt.Sprintf("The agent did not call task_complete within %d continuations.", r.cfg.MaxContinues),
		}
	}
	// The model was told to stop at the limit, so its answer does not show that the task is done.
	if name, used := r.limits.budget(); used >= 1 && r.limits.warnedOfBudget && r.isMain() {
		return Outcome{Answer: answer, Blocked: "The agent was told to wrap up, because it reached its " + name + "."}
	}
	if r.rewrittenAnswer != nil {
		answer = *r.rewrittenAnswer
	}
	return Outcome{Answer: answer, Blocked: cmp.Or(saidBlocked(answer), r.conv.overruled)}
}

// saidBlocked returns the sentence for Outcome.Blocked if the answer starts with "Blocked:", and otherwise "". The
// answer may have a title first, since the agent is asked for one too.
func saidBlocked(answer string) string {
	_, belowTitle, _ := strings.Cut(answer, "\n")
	for _, text := range []string{answer, belowTitle} {
		plain := strings.TrimLeft(strings.ReplaceAll(text, "**", ""), "#_ \r\n")
		if len(plain) >= len(blockedMark) && strings.EqualFold(plain[:len(blockedMark)], blockedMark) {
			return "The agent is blocked: " + untrusted.Sentence(untrusted.Line(plain[len(blockedMark):], 300))
		}
	}
	return ""
}

// halted is the error that ends a run when a hook or the meter stops it.
type halted struct{ reason string }

func (h *halted) Error() string { return h.reason }
