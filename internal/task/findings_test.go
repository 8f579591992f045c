package task_test

import (
	"encoding/json"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/task"
)

// reportOf returns a report with a finding for each key.
func reportOf(tool string, keys ...string) task.ToolReport {
	report := task.ToolReport{Tool: tool}
	for _, key := range keys {
		report.Findings = append(report.Findings, task.Finding{Key: key, Path: "a.go", Line: 3, Message: "Bad " + key})
	}
	return report
}

func alertsOf(keys ...string) []task.ToolReport {
	report := reportOf(task.CodeScanning, keys...)
	report.Source = task.OnGitHub
	return []task.ToolReport{report}
}

// validated finishes the local checks with the reports, and then GitHub's checks if the task waits for them.
func (s story) validated(local []task.CheckResult, reports ...task.ToolReport) story {
	s = s.then(task.Inspected{Commit: s.HeadSHA},
		task.LocalChecksFinished{Commit: s.HeadSHA, Results: local, Reports: reports})
	if s.Phase != task.Checking {
		return s
	}
	return s.then(task.RemoteChecksFinished{Commit: s.HeadSHA})
}

func (s story) answered(answer string) story {
	return s.working().then(task.AgentFinished{Commit: s.HeadSHA, Summary: answer, SkipsHead: s.Withheld()})
}

func keysOf(findings []task.Finding) (keys []string) {
	for _, finding := range findings {
		keys = append(keys, finding.Key)
	}
	return keys
}

func TestFindingsGoToTheAgentOnceAndCostNoAttempt(t *testing.T) {
	s := submitted(t).delivered("c1").validated(green, reportOf(task.CodeScanning, "x", "```y"))
	require.Equal(t, task.Queued, s.Phase)
	assert.Contains(t, s.Inbox[0].Text, "``````text\nCode scanning: a.go:3\nBad x\n")

	s = s.delivered("c2").validated(green, reportOf(task.CodeScanning, "x"))
	assert.Equal(t, task.InReview, s.Phase)
	assert.Equal(t, 1, s.Attempts)
	assert.True(t, s.Verified())
	assert.Equal(t, []string{"x"}, keysOf(s.OpenFindings()))
	assert.Equal(t, []string{"```y"}, keysOf(s.FixedFindings()))

	s = s.then(hello).delivered("c3").validated(green, reportOf(task.CodeScanning, "x"))
	assert.Equal(t, task.InReview, s.Phase, "a follow-up does not send them again")
}

func TestAnAgentThatLeavesFindingsOpenCausesNoMoreChecks(t *testing.T) {
	sent := submitted(t).delivered("c1").validated(green, reportOf(task.SecondOpinion, "x"))
	assert.Contains(t, sent.Inbox[0].Text, "a model's opinion")
	for _, blocked := range []string{"", "I cannot."} {
		s := sent.working().then(task.AgentFinished{Commit: "c1", Summary: "Not a bug\n\nSee b.go.", Blocked: blocked})
		assert.False(t, s.NeedsLocalChecks())
		s = s.then(task.RemoteChecksFinished{Commit: "c1"})
		assert.Equal(t, task.InReview, s.Phase)
		assert.True(t, s.Verified())
		assert.Equal(t, "Not a bug\n\nSee b.go.", s.FindingsAnswer)
		assert.Equal(t, []string{"Did c1", "Did c1"}, []string{s.Summary, s.PullRequestTitle()})
	}
	s := sent.answered("Did c1\n\nA true description.")
	assert.Equal(t, "Did c1\n\nA true description.", s.Commits[0].Summary)
	assert.Empty(t, s.FindingsAnswer)

	held := submitted(t).working().then(task.AgentFinished{Commit: "c1"}, task.PushHeld{Hold: heldC1}).
		validated(green, reportOf(task.CodeScanning, "x")).answered("No.")
	assert.True(t, held.AwaitsApproval())
}

func TestFindingsShareAMessageWithFailedChecks(t *testing.T) {
	s := submitted(t).delivered("c1").validated(red, reportOf(task.DependencyCheck, "x"))
	require.Len(t, s.Inbox, 1)
	assert.Regexp(t, `(?s)want 3, got 4.*Bad x`, s.Inbox[0].Text)
	s = s.delivered("c2").validated(green, reportOf(task.DependencyCheck, "x"))
	assert.Equal(t, task.InReview, s.Phase)
	assert.Equal(t, 2, s.Attempts)
}

func TestAFixThatBreaksTheChecksHasItsRetry(t *testing.T) {
	s := submitted(t).delivered("c1").validated(green, reportOf(task.CodeScanning, "x")).delivered("c2").validated(red)
	require.Equal(t, task.Queued, s.Phase)
	assert.Equal(t, task.NeedsHuman, s.delivered("c3").validated(red).Phase)
}

func TestFindingsDoNotCostThePassOfTheLastAttempt(t *testing.T) {
	sent := submitted(t).delivered("c1").validated(red).delivered("c2").
		validated(green, reportOf(task.CodeScanning, "x"))
	for name, broken := range map[string]story{
		"here":              sent.delivered("c3").validated(red),
		"with new findings": sent.delivered("c3").validated(red, reportOf(task.CodeScanning, "y")),
		"on GitHub":         sent.delivered("c3").checked(green, redCI),
	} {
		require.Equal(t, task.Queued, broken.Phase, name)
		assert.Regexp(t, "No check had failed on c2.*undo it", broken.Inbox[0].Text, name)
		undone := broken.delivered("c4").validated(green, reportOf(task.CodeScanning, "x"))
		assert.Equal(t, task.InReview, undone.Phase, name)
		assert.Equal(t, 2, undone.Attempts, name)
		assert.Equal(t, task.NeedsHuman, broken.delivered("c4").validated(red).Phase, name)
		assert.Equal(t, task.NeedsHuman, broken.answered("I cannot.").Phase, name)
	}
	neverPassed := sent.answered("No.").then(task.RemoteChecksFinished{Commit: "c2", Results: redCI})
	assert.Equal(t, task.NeedsHuman, neverPassed.Phase)
}

func TestANewDescriptionIsValidatedOnlyForTheSecondOpinion(t *testing.T) {
	const corrected = "Did c1\n\nA true description."
	s := submitted(t).delivered("c1").validated(green, reportOf(task.SecondOpinion, "x")).answered(corrected)
	require.True(t, s.NeedsLocalChecks())
	s = s.validated(green, reportOf(task.SecondOpinion))
	assert.Equal(t, task.InReview, s.Phase)
	assert.Empty(t, s.OpenFindings())
	assert.Equal(t, 1, s.Attempts)

	s = submitted(t).delivered("c1").validated(green, reportOf(task.CodeScanning, "x")).answered(corrected)
	assert.False(t, s.NeedsLocalChecks())
}

func TestAPartialReportFixesTheFindingsThatItCovers(t *testing.T) {
	first := reportOf(task.DependencyCheck, "seen", "unseen")
	first.Findings[0].Part = "left-pad"
	partial := task.ToolReport{
		Tool: task.DependencyCheck, NotChecked: "One has no version.",
		Covers: func(f task.Finding) bool { return f.Part == "left-pad" },
	}
	s := submitted(t).delivered("c1").validated(green, first).delivered("c2").validated(green, partial)
	assert.Equal(t, []string{"seen"}, keysOf(s.FixedFindings()))
	assert.Equal(t, []string{"unseen"}, keysOf(s.OpenFindings()))
}

func TestARewindTakesBackAnUnreadMessageAboutItsCommit(t *testing.T) {
	for _, results := range [][]task.CheckResult{green, red} {
		for turn := range 2 {
			stopped := submitted(t).delivered("c1").validated(results, reportOf(task.CodeScanning, "x")).
				then(task.StopRequested{})
			rewound := stopped.then(task.Rewound{Restoration: toR1, Rewind: task.Rewind{Turn: turn}})
			for _, message := range rewound.Inbox {
				assert.NotContains(t, message.Text, "Bad x")
			}
			again := rewound.then(task.Pushed{Commit: "r1"}).validated(green).then(hello).
				delivered("c2").validated(green, reportOf(task.CodeScanning, "x"))
			assert.Equal(t, task.Queued, again.Phase, "the agent has yet to hear of the finding")

			undone := rewound.then(
				task.RewindUndone{Restoration: task.Restoration{UpdatedAt: start, Restorations: 1, Head: "r2"}})
			assert.Equal(t, stopped.Inbox, undone.Inbox)
			assert.Equal(t, stopped.FindingRounds, undone.FindingRounds)
		}
	}
}

func TestRoundsOfFindingsAreBoundedForEachRequest(t *testing.T) {
	for tool, want := range map[string]int{task.CodeScanning: task.MaxFindingRounds, task.SecondOpinion: 1} {
		s := submitted(t)
		commits := 0
		for request := 1; request <= 2; request++ {
			for s.Phase == task.Queued && commits < 20 {
				commits++
				s = s.delivered(strconv.Itoa(commits)).validated(green, reportOf(tool, strconv.Itoa(commits)))
			}
			assert.Equal(t, request*(want+1), commits, tool)
			s = s.then(hello)
		}
	}
}

func TestUnattendedChecksKeepFindingsFromTheAgent(t *testing.T) {
	reviewed := submitted(t).delivered("c1").validated(green, reportOf(task.SecondOpinion, "old")).
		answered("No.").then(task.RemoteChecksFinished{Commit: "c1"})
	for _, c := range []struct {
		fact task.Fact
		want []string
	}{
		{task.BranchUpdated{Restoration: toR1, Base: "newer"}, []string{"x", "old"}},
		{task.Rewound{Restoration: toR1}, []string{"x"}},
	} {
		s := reviewed.then(c.fact, task.Pushed{Commit: "r1"}).validated(green, reportOf(task.CodeScanning, "x"))
		assert.Equal(t, task.InReview, s.Phase)
		assert.Equal(t, c.want, keysOf(s.Findings))
	}
	undo := task.RewindUndone{Restoration: task.Restoration{UpdatedAt: start, Restorations: 1, Head: "r2"}}
	assert.Equal(t, []string{"old"}, keysOf(reviewed.then(task.Rewound{Restoration: toR1}, undo).Findings))
}

func TestARewindInTheMiddleOfARoundCannotHideAFailedCheck(t *testing.T) {
	s := submitted(t).delivered("c1").validated(green, reportOf(task.CodeScanning, "x")).
		then(task.StopRequested{}, task.Rewound{Restoration: toR1}, task.Pushed{Commit: "r1"}).validated(red).
		then(task.RetryRequested{}).answered("Nothing to do.")
	assert.True(t, s.NeedsLocalChecks())
}

func TestOnlyItsOwnSourceFixesAFinding(t *testing.T) {
	s := submitted(t).delivered("c1").validated(green, reportOf(task.CodeScanning, "x")).answered("No.").
		then(task.RemoteChecksFinished{Commit: "c1", Reports: alertsOf()})
	require.Equal(t, task.InReview, s.Phase)
	late := task.RemoteChecksFinished{Commit: "c1", Reports: alertsOf("alert")}
	s = s.then(late).answered("No.")
	require.Equal(t, task.InReview, s.Phase)
	_, _, err := s.Apply(late, start)
	require.ErrorIs(t, err, task.ErrStale)

	failed := task.ToolReport{Tool: task.CodeScanning, NotChecked: "It crashed."}
	s = s.then(hello).delivered("c2").validated(green, failed)
	assert.Equal(t, []string{"x", "alert"}, keysOf(s.OpenFindings()))
	s = s.then(hello).delivered("c3").validated(green, reportOf(task.CodeScanning))
	assert.Equal(t, []string{"alert"}, keysOf(s.OpenFindings()))

	s = s.then(hello, task.Started{Rules: task.Rules{}})
	assert.Empty(t, s.Findings, "the tool is off")
	assert.Empty(t, s.ToolRuns)
}

func TestOnlySoManyFindingsAreKept(t *testing.T) {
	keys := make([]string, 1000)
	for i := range keys {
		keys[i] = strconv.Itoa(i)
	}
	s := submitted(t).delivered("c1").validated(green, reportOf(task.CodeScanning, keys...))
	assert.Len(t, s.Findings, task.MaxFindings)
	assert.Equal(t, 1000-task.MaxFindings, s.ToolRuns[0].Omitted)
	s = s.delivered("c2").validated(green, reportOf(task.CodeScanning, append(keys[500:], keys[:500]...)...))
	assert.Empty(t, s.FixedFindings(), "a finding that no longer fits is not fixed")
}

func TestRulesFromBeforeTheToolsHaveTheFreeOnes(t *testing.T) {
	var stored task.Rules
	require.NoError(t, json.Unmarshal([]byte(`{"max_attempts": 2}`), &stored))
	assert.Equal(t, task.Tools{SecretScanning: true, DependencyCheck: true, CodeScanning: true}, stored.Tools)
}

func inRoundOfFindings(t *task.Task) {
	t.HeadSHA = "c1"
	t.Inbox = nil
	t.Verdict = task.Verdict{Results: green, LocalDone: true}
	t.Rounds = []task.Round{{Commit: "c1", Free: true, Passed: true}}
}

func TestFindingsThatTheAgentCannotReachGoToTheReviewer(t *testing.T) {
	sent := submitted(t).delivered("c1").validated(green, reportOf(task.SecondOpinion, "x"))
	for _, s := range []story{sent, sent.working()} {
		s = s.then(task.FindingsLeft{}, task.RemoteChecksFinished{Commit: "c1"})
		assert.Equal(t, task.InReview, s.Phase)
		assert.True(t, s.Verified())
		assert.Equal(t, []string{"x"}, keysOf(s.OpenFindings()))
		assert.Empty(t, s.Inbox)
	}
	assert.False(t, sent.then(hello).WorksOnFindings())
	assert.False(t, sent.then(hello).working().WorksOnFindings())
}

func TestAStopDuringTheSecondOpinionKeepsTheResults(t *testing.T) {
	s := submitted(t).delivered("c1").then(task.SecondOpinionStarted{Commit: "c1", Results: green})
	assert.Contains(t, s.WhyNotVerified(), "the second opinion has not finished")
	s = s.then(task.StopRequested{}, task.WorkSaved{Before: "c1", Commit: "c1"})
	assert.Equal(t, green, s.Verdict.Results)
	assert.Contains(t, s.WhyNotVerified(), "The checks so far passed")
	assert.True(t, s.then(task.RetryRequested{}).answered("Done.").NeedsLocalChecks())
}

func TestAFindingFollowsItsLineWhileItsToolCannotLook(t *testing.T) {
	s := submitted(t).delivered("c1").validated(green, reportOf(task.CodeScanning, "x")).delivered("c2")
	moved := s.Findings[0]
	moved.Path = "b.go"
	moved.Line = 5
	s = s.then(task.Inspected{Commit: "c2", Carried: []task.Finding{moved}}).
		validated(green, task.ToolReport{Tool: task.CodeScanning, NotChecked: "It crashed."})
	assert.Equal(t, "b.go:5", s.OpenFindings()[0].Location())
	assert.True(t, s.HasCurrentLine(s.OpenFindings()[0]))
}
