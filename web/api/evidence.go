package api

import (
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

type taskEvidence struct {
	Verified bool          `json:"verified" doc:"Checks ran and passed on head_sha, and Handoff found no weakened test"`
	Pending  bool          `json:"pending" doc:"Further evidence is still being gathered. verified is false until then"`
	Reason   string        `json:"reason" doc:"Why it is not verified"`
	Checks   []checkAnswer `json:"checks"`
	NewTests *newTests     `json:"new_tests"`
	Flags    []flagAnswer  `json:"flags"`

	Awaited []task.AwaitedCheck `json:"awaited_checks,omitempty" doc:"Checks on GitHub that wait for a person"`
	Unseen  string              `json:"unseen,omitempty" doc:"Which checks on GitHub Handoff could not read"`

	Findings       []findingAnswer `json:"findings" doc:"They never change verified"`
	FindingsAnswer string          `json:"findings_answer,omitempty" doc:"Why the agent says it left findings open"`
	Tools          []toolAnswer    `json:"tools" doc:"Whether each of enabled_tools has checked head_sha"`
}

type checkAnswer struct {
	task.CheckResult
	Commit string `json:"commit"`
}

type flagAnswer struct {
	task.Flag
	Weakens bool `json:"weakens" doc:"Whether it keeps the commit from being verified"`
}

type newTests struct {
	_       struct{}      `nullable:"true"`
	Outcome string        `json:"outcome" enum:"fail_on_base,pass_on_base,base_already_fails,not_separable"`
	Detail  string        `json:"detail"`
	Checks  []checkAnswer `json:"checks" doc:"The runs on the base with the branch's test files"`
}

func evidenceOf(t task.Task) taskEvidence {
	on := func(commit string, results []task.CheckResult) []checkAnswer {
		return httpx.ListOf(results, func(r task.CheckResult) checkAnswer { return checkAnswer{r, commit} })
	}
	answer := taskEvidence{
		Verified: t.Verified(), Reason: t.WhyNotVerified(), Checks: on(t.HeadSHA, t.Verdict.Results),
		Pending: t.EvidencePending(),
		Flags:   httpx.ListOf(t.Flags, func(f task.Flag) flagAnswer { return flagAnswer{f, f.Weakens()} }),
	}
	if t.ChecksWaitForPeople() {
		answer.Awaited = t.Verdict.Awaited
	}
	answer.Unseen = t.Verdict.Unseen
	answer.Findings = httpx.ListOf(t.Findings, findingAnswerOf)
	answer.FindingsAnswer = t.FindingsAnswer
	answer.Tools = httpx.ListOf(t.ToolStatuses(), toolAnswerOf)
	if tried := t.Verdict.NewTests; tried.Outcome != "" {
		answer.NewTests = &newTests{
			Outcome: tried.Outcome,
			Detail:  tried.Finding(),
			Checks:  on(tried.Base, tried.Results),
		}
	}
	return answer
}

type warning struct {
	task.Duplicate
	Message string `json:"message"`
}

func warningsOf(t task.Task) []warning {
	return httpx.ListOf(t.Duplicates, func(d task.Duplicate) warning { return warning{d, d.Finding()} })
}
