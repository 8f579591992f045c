package opinion

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/permission"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/task"
)

// bench runs a reviewer with real tools against a scripted model.
type bench struct {
	Reviewer
	t       *testing.T
	subject Subject
	server  *modeltest.Server
	stored  []event.Event
}

func filesOf(texts map[string]string) fstest.MapFS {
	files := fstest.MapFS{}
	for name, text := range texts {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return files
}

func patchAdding(name, text string) string {
	lines := strings.Count(text, "\n")
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\nnew file mode 100644\n--- /dev/null\n+++ b/%[1]s\n"+
		"@@ -0,0 +1,%d @@\n+%s\n", name, lines, strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n+"))
}

func newBench(t *testing.T, steps ...modeltest.Step) *bench {
	server, err := modeltest.Start(modeltest.Options{})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	server.Script("", steps...)
	model, err := agent.NewModel(server.Config("anthropic"))
	require.NoError(t, err)
	root := t.TempDir()
	tools := tool.NewLocal(tool.Options{Root: root, Env: []string{"PATH=" + os.Getenv("PATH")}})
	t.Cleanup(tools.Close)

	const code = "one\ntwo\nthree\n"
	b := &bench{t: t, server: server, subject: Subject{
		Commit: "c1", Base: "b0",
		Files:   filesOf(map[string]string{"src/a.go": code, "logo.png": "\x00"}),
		Change:  Diff{Patch: []byte(patchAdding("src/a.go", code)), Paths: []string{"src/a.go", "gone.go", "logo.png"}},
		Request: []Message{{From: "From Ada", Text: "Count to three"}},
	}}
	b.Reviewer = Reviewer{
		Agent: agent.Config{
			Models: []agent.Model{model}, Executor: tools, Root: root, Repo: &repoconfig.Config{},
			Redact:  func(text string) string { return strings.ReplaceAll(text, "hunter2", "***") },
			Backoff: func(int, time.Duration) time.Duration { return 0 },
		},
		Store: func(events []event.Event) error {
			b.stored = append(b.stored, events...)
			return nil
		},
		Stream: func(event.Event) {},
	}
	return b
}

func (b *bench) review() event.Opinion {
	conclusion, err := b.Review(b.t.Context(), b.subject)
	require.NoError(b.t, err)
	return conclusion
}

func (b *bench) lastRequest() modeltest.Request {
	requests := b.server.Requests("")
	return requests[len(requests)-1]
}

func (b *bench) past() *Past {
	past := &Past{Timeline: event.TimelineOf(nil)}
	for _, e := range b.stored {
		past.Add(e)
	}
	return past
}

func bug(path string, line int, reason string) modeltest.Args {
	return modeltest.Args{"kind": "bug", "path": path, "line": line, "reason": reason}
}

func submit(findings ...modeltest.Args) modeltest.Step {
	return modeltest.Call("submit_review", modeltest.Args{"findings": append([]modeltest.Args{}, findings...)})
}

func TestSubmittingEndsTheReview(t *testing.T) {
	b := newBench(t)
	b.server.Script("", submit(
		bug("./src/a.go", 2, "It logs\nhunter2."), bug("gone.go", 7, "Used."), bug(b.Agent.Root+"/logo.png", 1, "Big."),
	))
	conclusion := b.review()

	assert.Equal(t, []task.Finding{
		{Tool: task.SecondOpinion, Key: "1", Path: "src/a.go", Line: 2, Message: "Bug: It logs ***."},
		{Tool: task.SecondOpinion, Key: "2", Path: "gone.go", Message: "Bug: Used."},
		{Tool: task.SecondOpinion, Key: "3", Path: "logo.png", Message: "Bug: Big."},
	}, Report(conclusion).Findings)
	assert.Len(t, b.server.Requests(""), 1)
	assert.Contains(t, b.lastRequest().Prompt(), "   2 +two\n")
	assert.Equal(t, &conclusion, b.past().Concluded)
	for _, e := range b.stored {
		assert.True(t, e.FromSecondOpinion(), e.Type)
	}
}

func TestAnUnusableReviewIsRefusedWithItsMistake(t *testing.T) {
	fine := bug("src/a.go", 1, "Wrong.")
	for want, arguments := range map[string]modeltest.Args{
		"give a list":            {},
		"do not fit the schema":  {"findings": "none"},
		"keep the 5":             {"findings": []modeltest.Args{fine, fine, fine, fine, fine, fine}},
		"has lines 1 to 3":       {"findings": []modeltest.Args{bug("src/a.go", 4, "Wrong.")}},
		`no file "a.go"`:         {"findings": []modeltest.Args{bug("a.go", 1, "Wrong.")}},
		`no file "../src/a.go"`:  {"findings": []modeltest.Args{bug("../src/a.go", 1, "Wrong.")}},
		"give a reason":          {"findings": []modeltest.Args{bug("src/a.go", 1, " \u200b")}},
		"shorten it to 600":      {"findings": []modeltest.Args{bug("src/a.go", 1, strings.Repeat("é", 601))}},
		"kind is one of bug, de": {"findings": []modeltest.Args{{"kind": "style"}}},
	} {
		b := newBench(t, modeltest.Call("submit_review", arguments), submit())
		assert.Empty(t, b.review().Findings, want)
		assert.Contains(t, b.lastRequest().LastToolResult(), want)
	}
}

func TestALaterLookJudgesEachOpenFinding(t *testing.T) {
	b := newBench(t, submit(bug("src/a.go", 1, "First."), bug("src/a.go", 3, "Second.")))
	first := b.review()
	b.subject.Files = filesOf(map[string]string{"src/a.go": "zero\n1\ntwo\n\tthree\n"})
	b.subject.Earlier = new(Relocate(first, b.subject.Files))
	b.subject.Revision = Diff{Patch: []byte(patchAdding("new.go", "revised\n")), Paths: []string{"new.go"}}
	b.server.Script("", submit(), modeltest.Call("submit_review", modeltest.Args{
		"findings": []modeltest.Args{bug("src/a.go", 2, "Third.")},
		"earlier":  []modeltest.Args{{"id": 1, "fixed": true}, {"id": 2, "fixed": false}},
	}))

	var got []string
	for _, f := range Report(b.review()).Findings {
		got = append(got, fmt.Sprintln(f.Key, f.Line))
	}
	assert.Equal(t, []string{"2 4\n", "3 2\n"}, got)
	assert.Contains(t, b.lastRequest().LastToolResult(), "say whether finding 2 is fixed")
	assert.Contains(t, b.lastRequest().Prompt(), "+revised")
	assert.NotContains(t, b.lastRequest().Prompt(), "+three")
}

type spentBudget struct{}

func (spentBudget) Cost(event.Usage) *int64 { return nil }

func (spentBudget) Refusal(context.Context, string) (string, error) {
	return "The budget is spent.", nil
}

func TestAReviewerThatDoesNotSubmitHasNotChecked(t *testing.T) {
	b := newBench(t, modeltest.Say("Looks fine."), submit(bug("src/a.go", 1, "After all.")))
	assert.Len(t, b.review().Findings, 1, "a reminder is enough")

	b = newBench(t, modeltest.Say("Looks fine."), modeltest.Say("I approve."))
	assert.Equal(t, "The model ended without submitting a review.", Report(b.review()).NotChecked)
	assert.NotNil(t, b.past().Failed, "the commit is not paid for again")

	b = newBench(t)
	endless := modeltest.Func(func(r modeltest.Request) modeltest.Step {
		return modeltest.Call("glob", modeltest.Args{"pattern": fmt.Sprint(r.Step)})
	})
	b.server.Script("", slices.Repeat([]modeltest.Step{endless}, 100)...)
	assert.NotEmpty(t, Report(b.review()).NotChecked)
	assert.Len(t, b.server.Requests(""), maxTurns+turnsAfterReminder)

	b = newBench(t, modeltest.Fail(http.StatusServiceUnavailable))
	assert.Contains(t, Report(b.review()).NotChecked, "scripted failure")
	assert.Nil(t, b.past().Failed, "nothing was paid")
	assert.Zero(t, b.past().Interrupted)

	b = newBench(t)
	b.Agent.Meter = spentBudget{}
	assert.Equal(t, "The budget is spent.", Report(b.review()).NotChecked)
	assert.Empty(t, b.server.Requests(""))
}

func TestTheRepositorysReviewerAndInstructionsApply(t *testing.T) {
	b := newBench(t, submit())
	b.Agent.Repo = repoconfig.Load(filesOf(map[string]string{
		".github/copilot-instructions.md": "FOR-ALL",
		"REVIEW.md":                       "REVIEW-FILE",
		"src/AGENTS.md":                   "NESTED",
		".github/agents/code-review.agent.md": "---\ndescription: Ours\ntools: [read, edit, agent]\n" +
			"model: other\n---\nPROFILE",
		".github/instructions/a.instructions.md": "---\napplyTo: src/**\nexcludeAgent: cloud-agent\n---\nREVIEWS-ONLY",
		".github/instructions/b.instructions.md": "---\nexcludeAgent: [code-review]\n---\nAUTHORS-ONLY",
		".github/instructions/c.instructions.md": "---\napplyTo: docs/**\n---\nOTHER-FILES",
	}), repoconfig.Options{})
	other := b.Agent.Models[0]
	other.Name = "other"
	b.Agent.Models = append(b.Agent.Models, other)
	modelUsed := func() string {
		b.stored = nil
		b.review()
		started, _ := event.As[event.SubagentStarted](b.stored[0])
		return started.Model
	}
	assert.Equal(t, "other", modelUsed())

	request := b.lastRequest()
	assert.Regexp(t, "(?s)FOR-ALL.*REVIEW-FILE.*PROFILE", request.System)
	assert.Regexp(t, "(?s)REVIEWS-ONLY.*NESTED", request.Prompt())
	assert.NotRegexp(t, "AUTHORS-ONLY|OTHER-FILES", request.System+request.Prompt())
	var tools []string
	for _, offered := range request.Tools {
		tools = append(tools, offered.Name)
	}
	assert.Equal(t, []string{"view", "submit_review"}, tools)

	b.Model = &b.Agent.Models[0]
	assert.Equal(t, modeltest.Model, modelUsed(), "the setting wins")
}

func TestTheReviewersRefusalsDoNotReachTheAuthor(t *testing.T) {
	b := newBench(t, modeltest.Bash("tar --version"), submit())
	ask, err := permission.Parse("shell(tar)")
	require.NoError(t, err)
	b.Agent.Policy = &permission.Policy{Ask: ask, AllowAllTools: true, AllowAllPaths: true, Root: b.Agent.Root}
	b.review()
	assert.Contains(t, b.lastRequest().LastToolResult(), "there is nobody to ask")

	b.server.Script("", modeltest.Say("Done."))
	author := b.Agent
	author.Log = &runLog{store: func([]event.Event) error { return nil }, stream: func(event.Event) {}}
	log := append([]event.Event{event.New(event.UserMessage{Content: "Count"})}, b.stored...)
	outcome, err := agent.Run(t.Context(), author, log)
	require.NoError(t, err)
	assert.Equal(t, agent.Outcome{Answer: "Done."}, outcome)
	assert.Len(t, b.lastRequest().Messages, 1)
}

func TestALargeDiffShowsItsSmallFilesAndNamesTheRest(t *testing.T) {
	diff := Diff{
		Patch: []byte(patchAdding("big.go", strings.Repeat("BIG\n", 1000)) +
			patchAdding("web/package-lock.json", "LOCKED\n") +
			"diff --git a/logo.png b/logo.png\nindex 1..2 100644\nBinary files a/logo.png and b/logo.png differ\n" +
			patchAdding("wide.go", strings.Repeat("w", 5000)+"\n") + patchAdding("clock", "```\n")),
		Paths: []string{"big.go", "web/package-lock.json", "logo.png", "wide.go", "clock", "z/after-the-cut.go"},
	}
	shown := diff.render(2000)
	assert.Less(t, len(shown), 2000)
	assert.NotRegexp(t, "BIG|LOCKED", shown)
	assert.Regexp(t, "(?s)^````.*1 \\+```.*\\[the line goes on\\]", shown)
	assert.Regexp(
		t,
		`(?s)did not fit.*"big.go" added, \+1000 -0.*after-the-cut.*lock files.*logo.png.*package-lock`,
		shown,
	)
}

func TestTheRequestHasPeoplesWordsAndNotTheAuthors(t *testing.T) {
	log := []event.Event{
		event.New(event.UserMessage{Content: "Count", Author: "Ada"}),
		event.New(event.TurnStart{TurnID: "1"}),
		event.New(event.InputRequested{Question: "How far?"}),
		event.New(event.InputCompleted{Answer: "To three", By: "Bo"}),
		event.New(event.UserMessage{Content: "A check failed", Source: event.SourceHandoff}),
		event.New(event.UserMessage{Content: "A sub-agent's prompt"}),
		event.New(event.TurnStart{TurnID: "2"}),
		event.New(event.UserMessage{Content: "Rewound", Author: "Ada"}),
		event.New(event.Rewound{BeforeTurn: 2}),
		event.New(event.UserMessage{Content: "In words", Author: "Ada"}),
	}
	log[5].AgentID = "1-call"
	for i := range log {
		log[i].Seq = int64(i + 1)
	}
	past := Past{Timeline: event.TimelineOf(log)}
	for _, e := range log {
		past.Add(e)
	}
	assert.Equal(t, []Message{
		{"From Ada", "Count"}, {"The author asked", "How far?"}, {"From Bo", "To three"}, {"From Ada", "In words"},
	}, past.Request(task.Task{Prompt: "Count"}))
}

func TestANewDescriptionIsLookedAtWhileAFindingIsOpen(t *testing.T) {
	b := newBench(t, submit(bug("src/a.go", 1, "It counts to three, not four.")))
	b.subject.Description = "Count to four"
	first := b.review()
	b.subject.Earlier = &first
	assert.True(t, b.subject.IsSettled())

	b.subject.Description = "Count to three"
	require.False(t, b.subject.IsSettled())
	b.server.Script(laterLookOpening, modeltest.Call("submit_review", modeltest.Args{
		"findings": []modeltest.Args{}, "earlier": []modeltest.Args{{"id": 1, "fixed": true}},
		"not_reviewed": "logo.png",
	}))
	second := b.review()
	assert.Contains(t, b.lastRequest().Prompt(), "only the description")
	report := Report(second)
	assert.Empty(t, report.Findings)
	assert.NotEmpty(t, report.NotChecked)
	assert.True(t, report.Clears(Report(first).Findings[0]), "what it left out does not undo its verdict")
	assert.False(t, NotChecked("It failed.").Clears(Report(first).Findings[0]))

	b.subject.Earlier = &second
	b.subject.Description = "Count"
	assert.True(t, b.subject.IsSettled())
}

func TestAFixedFindingCanComeBack(t *testing.T) {
	b := newBench(t, submit(bug("src/a.go", 1, "It is off by one.")))
	first := b.review()
	verdict := func(commit string, earlier event.Opinion, fixed bool) event.Opinion {
		b.subject.Commit = commit
		b.subject.Earlier = &earlier
		b.server.Script("The reviewed commit, "+commit, modeltest.Call("submit_review", modeltest.Args{
			"findings": []modeltest.Args{}, "earlier": []modeltest.Args{{"id": 1, "fixed": fixed}},
		}))
		return b.review()
	}
	second := verdict("c2", first, true)
	require.Empty(t, Report(second).Findings)

	restored, found := b.past().Restored(func(commit string) bool { return commit == "c1" })
	require.True(t, found)
	assert.Equal(t, first, restored, "a rewind brought its files back")
	_, found = b.past().Restored(func(string) bool { return true })
	assert.False(t, found)

	assert.Len(t, Report(verdict("c3", second, false)).Findings, 1)
	assert.Regexp(t, "(?s)These were fixed.*off by one", b.lastRequest().Prompt())
}
