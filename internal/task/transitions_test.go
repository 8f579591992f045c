package task_test

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/task"
)

var phaseLetters = map[task.Phase]string{
	task.Queued: "q", task.Preparing: "p", task.Working: "w", task.WaitingForUser: "u", task.Checking: "c",
	task.InReview: "r", task.NeedsHuman: "h", task.Stopped: "s", task.Merged: "m", task.Closed: "x",
}

// startingPoints returns a task for each column of transitions.
func startingPoints(t *testing.T) []story {
	queued := submitted(t)
	checking := queued.delivered("c1")
	inReview := checking.checked(green, nil)
	return []story{
		queued,
		queued.then(task.Started{Rules: rules}),
		queued.working(),
		queued.working().then(task.Asked{Question: event.Question{ID: "q"}}),
		checking,
		checking.then(task.LocalChecksFinished{Commit: "c1", Results: green}),
		inReview,
		checking.then(task.Faulted{Err: fault.Permanent("", "no")}),
		checking.then(task.StopRequested{}),
		inReview.then(task.PullRequestEnded{Merged: true}),
		inReview.then(task.CloseRequested{}),
	}
}

var (
	bob    = task.Person{ID: 2, Name: "Bob"}
	toR1   = task.Restoration{UpdatedAt: start, Head: "r1"}
	heldC1 = task.Hold{Commit: "c1"}
)

// transitions is the whole lifecycle. Each row gives the phase that a fact leads to from each starting point, or a dash
// for ErrStale. The second "c" has passed its local checks. given, if set, first changes each starting point.
var transitions = []struct {
	want  string
	fact  task.Fact
	given func(*task.Task)
}{
	//q p w u c c r h s m x
	{"- - - - - - - - - - -", task.Submitted{}, nil},
	{"p p p - - - - - - - -", task.Started{Rules: rules}, nil},
	{"- w - - - - - - - - -", task.Prepared{BaseSHA: "base"}, nil},
	{"- - w - - - - - - - -", task.InboxRead{}, nil},
	{"- - w - - - - - - - -", task.TurnFinished{}, nil},
	{"- - c - - - - - - - -", task.AgentFinished{Commit: "c2"}, nil},
	{"- - r - - - - - - - -", task.AgentFinished{}, nil},
	{"- - h - - - - - - - -", task.AgentFinished{Commit: "c2", Blocked: "No key."}, nil},
	{"- - u - - - - - - - -", task.Asked{}, nil},
	{"- - - q - - - - - - -", task.Answered{ID: "q"}, nil},
	{"- - - - - - - - - - -", task.Answered{ID: "an earlier one"}, nil},
	{"- - h - - - - - - - -", task.LimitReached{Limit: "Too many turns."}, nil},
	{"q q q - c - - - - - -", task.NotReady{Reason: "no model"}, nil},
	{"- - h - - - - - - - -", task.BudgetSpent{Cause: "Spent."}, nil},
	{"q q q - - - - - - - -", task.Deferred{Reason: "Full."}, nil},
	{"q - - - - - - - - - -", task.Admitted{}, nil},
	{"q q q - c - - - - - -", task.HandedOver{}, nil},
	{"q q q - c - - - - - -", outage, nil},
	{"q q q - c - - - - - -", task.Faulted{Err: fault.Limited(time.Minute, "slow down")}, nil},
	{"h h h - h - - - - - -", task.Faulted{Err: fault.Permanent("", "bad key")}, nil},
	{"- - - - c - - - - - -", task.LocalChecksFinished{Commit: "c1", Results: green}, nil},
	{"- - - - q - - - - - -", task.LocalChecksFinished{Commit: "c1", Results: red}, nil},
	{"- - - - - - - - - - -", task.LocalChecksFinished{Commit: "older", Results: red}, nil},
	{"- - - - c - - - - - -", task.SecondOpinionStarted{Commit: "c1", Results: green}, nil},
	{"- - - - - - - - - - -", task.FindingsLeft{}, nil},
	{"c c c - - - - - - - -", task.FindingsLeft{}, inRoundOfFindings},
	{"s s s s s s r - - - -", task.StopRequested{}, awaitingEvidence},
	{"- - - - - - - - - - -", task.EvidenceGathered{Commit: "c1"}, nil},
	{"- - - - - c r - - - -", task.EvidenceGathered{Commit: "c1"}, awaitingEvidence},
	{"- - - - - - - - - - -", task.EvidenceGathered{Commit: "older"}, awaitingEvidence},
	{"h h h - h c r - - - -", task.Faulted{Err: fault.Permanent("", "no image")}, awaitingEvidence},
	{"- - - - - c - - - - -", task.RemoteChecksPending{Commit: "c1", Names: []string{"ci"}, Deadline: time.Hour}, nil},
	{"- - - - - c c - - - -", task.ChecksRerun{Commit: "c1"}, nil},
	{"- - - - - u - - - - -", task.ChecksAwaitPeople{Commit: "c1", Checks: []task.AwaitedCheck{{Name: "cla"}}}, nil},
	{"- - - - - - c - - - -", task.ChecksResumed{Commit: "c1"}, nil},
	{"- - - - c u r h s - -", task.PushHeld{Hold: task.Hold{Commit: "c1"}}, nil},
	{"- - - - - - - - - - -", task.PushApproved{Commit: "c1"}, nil},
	{"q p w u c c r h s - -", task.ConflictChanged{Conflicted: true}, nil},
	{"- - - - - - - - - - -", task.BaseMerged{Commit: "newer"}, nil},
	{"- - - - - - - - - - -", task.OutageIssueOpened{}, nil},
	{"- - - - - r - - - - -", task.RemoteChecksFinished{Commit: "c1"}, nil},
	{"- - - - - q q - - - -", task.RemoteChecksFinished{Commit: "c1", Results: redCI}, nil},
	{"- - - - - - - - - - -", task.RemoteChecksFinished{Commit: "older", Results: redCI}, nil},
	{"q p w q c c q q q - -", hello, nil},
	{"- - - - - - - q q - -", task.RetryRequested{}, nil},
	{"s s s s s s - - - - -", task.StopRequested{}, nil},
	{"- - - x - - x x x - -", task.CloseRequested{}, nil},
	{"- - - - - - - - - - r", task.Reopened{}, nil},
	{"- - - - - - - - - - s", task.Reopened{}, func(t *task.Task) { t.Closing = nil }},
	{"- - - - - - - - - - -", task.Reopened{}, func(t *task.Task) { t.Mode = task.ModeTestSetup }},
	{"q p w u c c r h s - -", task.PullRequestWanted{}, nil},
	{"- - - - - - - h s - x", task.WorkSaved{Before: "c1", Commit: "c2"}, nil},
	{"- - - - c c r h s m x", task.PushRefused{Commit: "c1"}, nil},
	{"- - w - - - - - - - -", task.BranchMoved{Commit: "theirs"}, nil},
	{"q p w u c c r h s m x", task.Pushed{Commit: "c1"}, nil},
	{"- - - - c c r h s m x", task.CommitsSigned{Copies: map[string]string{"c1": "signed"}}, nil},
	{"q p w u - - - - - - -", task.PullRequestOpened{Link: pull}, nil},
	{"m m m m m m m m m - m", task.PullRequestEnded{Merged: true}, nil},
	{"x x x x x x x x x - -", task.PullRequestEnded{}, nil},
	{"q p w u c c r h s m x", task.NeedsHumanIssueOpened{Link: task.Link{Number: 8}}, nil},
	{"h h h h h h h - h - -", task.DeliveryFailed{Err: errors.New("rejected")}, nil},

	{"q q q q q q q q q q q", task.Submitted{}, withoutPhase},
	{"- - - - - - - - - - -", task.RevertSubmitted{Commit: "r1"}, nil},
	{"- - - - - - - - - m -", task.RevertChanged{By: "revert"}, nil},
	{"c c c c c c c c c c c", task.RevertSubmitted{Commit: "r1"}, withoutPhase},
	{"q q q q q q q q q q q", task.RevertSubmitted{}, withoutPhase},

	{"q q q - c - - - - - -", task.WrongWorker{Labels: []string{"gpu"}}, nil},
	{"q - - - c - - - - - -", task.Throttled{Limit: 1}, nil},
	{"q p w - - - - - - - -", task.SetupFinished{Failure: "A step failed."}, nil},
	{"- - - - - - - - - - -", task.Repinned{}, nil},
	{"q p w - c - - - - - -", task.Repinned{}, func(t *task.Task) { t.PinsExpired = true }},
	{"- - - - h - - - - - -", task.LocalChecksFinished{Commit: "c1", Results: red, Broken: &task.SetupFailure{}}, nil},
	{"- - - - - - - - - - -", task.BaselineFinished{}, nil},
	{"x x x - - - - - - - -", task.BaselineFinished{}, func(t *task.Task) { t.Mode = task.ModeBaseline }},
	{"- - - - - - - - - - -", task.TrialEnded{}, nil},
	{"x x x - x - - - - - -", task.TrialEnded{Result: task.TrialPassed}, func(t *task.Task) { t.Trial.Run = "run" }},
	{"- - - - - - - - - - -", task.SetupTested{}, nil},
	{"x x x - - - - - - - -", task.SetupTested{}, func(t *task.Task) { t.Mode = task.ModeTestSetup }},

	{"- - - - - - - - - - -", task.PlanProposed{Text: "A plan."}, nil},
	{"- - u - - - - - - - -", task.PlanProposed{Text: "A plan."}, withPlan},
	{"- - - - - - - - - - -", task.PlanApproved{Revision: 1}, nil},
	{"- - - q - - - - - - -", task.PlanApproved{Revision: 1}, withPlan},
	{"- - - u - - - - - - -", task.PlanEdited{Revision: 1, Text: "Less."}, withPlan},
	{"- - - - - - - - - - -", task.PlanEdited{Revision: 2, Text: "Less."}, withPlan},
	{"- - - - - - - - - - -", task.MessageWithdrawn{ID: "m", By: bob}, nil},
	{"q p w u c c r h s - -", task.MessageWithdrawn{ID: "m", By: bob}, withUnreadMessage},
	{"- - - - - - - - - - -", task.MessageWithdrawn{ID: "m"}, withUnreadMessage},
	{"- - - - - - - - - - -", task.PlanApproved{Revision: 2}, withPlan},

	{"q p w - c c - - - - -", task.RequestBlocked{Address: "example.test:443"}, nil},
	{"q p w - c c - - - - -", task.CallRefused{Tool: "bash"}, nil},
	{"- - - - - - - - - - -", task.RuleAllowed{Rule: "example.test"}, nil},
	{"q p w q c c q q q - -", task.RuleAllowed{Rule: "example.test"}, withBlock},
	{"- - - - - - - - - - -", task.BlockLifted{Rule: "example.test"}, nil},
	{"q p w u c c r h s - -", task.BlockLifted{Rule: "example.test"}, withBlock},
	{"q p w u c c r h s - -", task.HostFoundPrivate{Rule: "example.test"}, withBlock},
	{"q p w u c c r h s m x", task.OutsiderRead{}, nil},
	{"q p w u c c r h s m x", task.ProposalsChanged{}, nil},
	{"- - - - - - - - - - -", task.ExportSubmitted{Commit: "r1"}, nil},
	{"c c c c c c c c c c c", task.ExportSubmitted{Commit: "r1"}, withoutPhase},
	{"q p w c c c r h s - -", task.PushApproved{Commit: "c1"}, withHold},

	{"- - w - - - - - - - -", task.BaseMerged{Commit: "newer"}, func(t *task.Task) { t.BaseMerge = task.MergeWanted }},
	{"- - q - - - - - - - -", task.ConcernsRaised{Concerns: []task.Concern{{Key: "new", Blocks: true}}}, nil},
	{
		"- - h - - - - - - - -",
		task.ConcernsRaised{Concerns: []task.Concern{{Key: "old", Blocks: true}}},
		func(t *task.Task) { t.Told = []string{"old"} },
	},
	{"- - w - - - - - - - -", task.ConcernsLeft{}, nil},
	{"q p w u c c r h s m x", task.SettledChanged{}, nil},
	{"q p w u c c r h s m x", task.BaseFollowed{Commit: "newer"}, nil},
	{"- - q - - - - - - - -", task.ConflictsLeft{}, nil},
	{"- - h - - - - - - - -", task.ConflictsLeft{}, func(t *task.Task) { t.Markers = task.MarkersReported }},
	{"- - - - c - - - - - -", task.ForkMoved{Commit: "c1", Fork: "newer"}, nil},
	{"- - - - c c r h s m x", task.Inspected{Commit: "c1"}, nil},
	{"q p w u c c r h s m x", task.Resized{Files: 1}, nil},

	{"- - - c - - c c c - -", task.Rewound{Restoration: toR1}, nil},
	{"- - - - - - - - - - -", task.RewindUndone{Restoration: toR1}, nil},
	{"- - - c - - c c c - -", task.RewindUndone{Restoration: toR1}, withRewind},
	{"- - - - - - c c c - -", task.BranchUpdated{Restoration: toR1, Base: "newer"}, nil},
	{"- - - - - - q q q - -", task.UpdateConflicted{By: bob}, nil},
	{"- - - - c c r h s - -", task.BaseCompared{Commit: "c1", Behind: true}, nil},
	{"- - - - m m m m m - -", task.MergedByHand{Commit: "c1"}, nil},
	{"- - - - c c r h s m x", task.TitlePublished{Title: "New"}, nil},
	{"q - w - - - - - s - -", task.TurnKept{}, nil},
	{"- - - - - - - - - m x", task.CheckpointsCollected{Cutoff: start}, nil},

	{"q p w u c c r h s m x", task.CodeOwnersFound{Owners: []string{"@bob"}}, nil},
	{"q p w u c c r h s - -", task.Claimed{By: bob}, nil},
	{"- - - - - - - - - - -", task.Claimed{By: bob}, claimedByBob},
	{"- - - - - - - - - - -", task.Released{By: bob}, nil},
	{"q p w u c c r h s - -", task.Released{By: bob}, claimedByBob},
	{"q p w u c c r h s - -", task.Reassigned{To: bob}, nil},

	{"q p w q c c q q q - -", task.CommentsSent{Message: hello.Message, Count: 1}, nil},
	{"- - - - - - r - - - -", task.CommitApproved{By: bob, Commit: "c1"}, nil},
	{"q p w u c c r h s - -", task.ReviewsRead{Decisions: bobsApproval}, nil},
	{"- - - - - - - - - - -", task.ApprovalWithdrawn{Of: bob}, nil},
	{"q p w u c c r h s - -", task.ApprovalWithdrawn{Of: bob}, decided(bobsApproval)},
	{"- - - - c c q q q - -", task.ChangesRequested{Request: bobsObjection.ChangeRequests[0]}, nil},
	{"- - - - - - - - - - -", task.ChangeRequestDismissed{Request: task.ChangeRequest{By: bob}}, nil},
	{
		"q p w u c c r h s - -",
		task.ChangeRequestDismissed{Request: task.ChangeRequest{By: bob}},
		decided(bobsObjection),
	},
	{"- - - - c c r h s - -", task.MarkedReady{Commit: "c1"}, nil},
	{"q p w u c c r h s - -", task.DraftChanged{Draft: false}, nil},
	{"- - - - - - c - - - -", task.MergeRequested{By: bob, Commit: "c1"}, nil},
	{"- - - - - - - - - - -", task.MergeFailed{Problem: "No."}, nil},
	{"- - - - r r - - - - -", task.MergeFailed{Problem: "No."}, withMergeCheck},
	{"- - - - - - r - - - -", task.MergeRulesRead{Rules: task.MergeRules{Commit: "c1"}}, nil},
	{"- - - - c c r h s - -", task.MergeQueued{By: "Bob", Commit: "c1"}, nil},
	{"- - - - - - - - - - -", task.MergeDequeued{}, nil},
	{
		"q p w u c c r h s m x",
		task.MergeDequeued{Entry: task.QueueEntry{State: task.InQueue}},
		func(t *task.Task) { t.Review.Queue.State = task.InQueue },
	},
	{"- - - - c c r h s - -", task.BaseRetargeted{Base: "next", Commit: "c1", Fork: "base"}, nil},
	{"- - - - c c c h s - -", task.BaseRetargeted{Base: "next", Commit: "c1", Fork: "older"}, nil},
	{"m m m m m m m m m m m", task.WorkMerged{By: "Bob", Commit: "c1"}, nil},
	{"- - - - x x x x x - x", task.PullRequestClosed{By: "Bob", Commit: "c1"}, nil},
	{"- - - - - - - - - - -", task.PullRequestReopened{}, nil},
	{"- - - - - - - - - - r", task.PullRequestReopened{}, func(t *task.Task) { t.ClosedFrom = task.InReview }},
	{"- - - - - - - - - - s", task.PullRequestReopened{}, func(t *task.Task) {
		t.ClosedFrom = task.Working
		t.Closing = nil
	}},

	{"- - - - - - - - - - -", task.Replied{PhaseSince: start}, nil},
	{"q p w u c c r h s m x", task.Replied{PhaseSince: start}, func(t *task.Task) { t.ReplyOwed = true }},
	{"- - - - - - - h - - -", task.OutageIssueOpened{}, inOutage},
	{"- - - - c c - - - - -", task.DeliveryDelayed{Err: githubDown}, nil},
	{"- - - - - h - - - - -", task.DeliveryDelayed{Err: githubDown}, func(t *task.Task) { t.Delay = &task.Delay{} }},
	{"- - - - - - - - - - -", task.DeliveryResumed{}, nil},
	{"- - - - - - - c - - -", task.DeliveryResumed{}, awaiting(task.WorkIsPublished)},
	{"- - - - - - - - - - -", task.OutageEnded{}, awaiting(task.WorkIsPublished)},
	{"- - - - - - - c - - -", task.OutageEnded{}, awaiting(task.RemoteAnswers)},
	{"- - - - - - - q - - -", task.MendedBaseConflicts{}, awaiting(task.BaseIsMended)},
	{"- - - - - - - - - - -", task.BaseCheckPassed{Reruns: task.ChecksRerun{Commit: "c1"}}, nil},
	{"- - - - - - - c - - -", task.BaseCheckPassed{Reruns: task.ChecksRerun{Commit: "c1"}}, failingAsTheBaseDoes},
	{"- - - - - - - c - - -", task.OutageEnded{}, awaiting(task.RegistryAnswers)},
}

func withoutPhase(t *task.Task) { t.Phase = "" }
func claimedByBob(t *task.Task) { t.Claimant = bob }
func withRewind(t *task.Task)   { t.Rewinds = []task.Rewind{{Turn: 1}} }
func withBlock(t *task.Task)    { t.Flags = []task.Flag{{Kind: task.HostBlocked, Rule: "example.test"}} }

func withPlan(t *task.Task) {
	t.Mode = task.ModePlanFirst
	t.Plan = task.Plan{Text: "A plan.", Revision: 1}
	t.Question = nil
}

func awaitingEvidence(t *task.Task) {
	if t.Verdict.LocalDone {
		t.Verdict.Evidence = task.EvidenceAwaited
	}
}

func withHold(t *task.Task) {
	t.Hold = &heldC1
	t.Question = nil
}

func inOutage(t *task.Task) {
	if t.Escalation != nil {
		t.Escalation.Shared = true
	}
}

func TestEveryPhaseAgainstEveryFact(t *testing.T) {
	for _, row := range transitions {
		var got []string
		for _, from := range startingPoints(t) {
			if row.given != nil {
				row.given(&from.Task)
			}
			before := storedForm(t, from.Task)
			next, effects, err := from.Apply(row.fact, start)
			require.Equal(t, before, storedForm(t, from.Task), "%T changed its input", row.fact)
			if errors.Is(err, task.ErrStale) {
				assert.Empty(t, effects)
				got = append(got, "-")
				continue
			}
			require.NoError(t, err)
			assert.Equal(t, next.Phase == task.NeedsHuman, next.Escalation != nil, "%T in %s", row.fact, from.Phase)
			got = append(got, phaseLetters[next.Phase])
		}
		assert.Equal(t, row.want, strings.Join(got, " "), "%#v", row.fact)
	}
}

func TestTheTransitionsStartFromEveryPhase(t *testing.T) {
	var phases []task.Phase
	for _, from := range startingPoints(t) {
		phases = append(phases, from.Phase)
	}
	assert.Subset(t, phases, task.Phases)
}

func TestTheTransitionsCoverEveryFact(t *testing.T) {
	var accepted []string
	for _, row := range transitions {
		if strings.Trim(row.want, "- ") != "" {
			accepted = append(accepted, reflect.TypeOf(row.fact).Name())
		}
	}
	facts := declaredFacts(t)
	require.NotEmpty(t, facts)
	missing := slices.DeleteFunc(facts, func(fact string) bool { return slices.Contains(accepted, fact) })
	assert.Empty(t, missing, "each fact needs a row in transitions in which some phase accepts it")
}

// declaredFacts reads the package's source for the types that have an apply method.
func declaredFacts(t *testing.T) (names []string) {
	paths, err := filepath.Glob("*.go")
	require.NoError(t, err)
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		require.NoError(t, err)
		for _, declaration := range file.Decls {
			method, isFunc := declaration.(*ast.FuncDecl)
			if isFunc && method.Recv != nil && method.Name.Name == "apply" {
				names = append(names, fmt.Sprint(method.Recv.List[0].Type))
			}
		}
	}
	return names
}
