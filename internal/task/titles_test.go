package task_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/task"
)

func TestASubjectIsTakenInAnyShapeButProseIsNot(t *testing.T) {
	const none = "The task's title"
	for summary, want := range map[string]string{
		"価格の丸めを修正\n\n詳細です。":                        "価格の丸めを修正",
		"Refactor\n\nMoves the code.":              "Refactor",
		"Round prices half up":                     "Round prices half up",
		"Round prices half up.\n\nWhy.":            "Round prices half up",
		"fix(cart): round half up":                 "fix(cart): round half up",
		"fix(cart)!: round half up\nIt was wrong.": "fix(cart)!: round half up",
		"PROJ-12 Round prices\n- one\n- two":       "PROJ-12 Round prices",
		"**Port the cart to C#**\n\nWhy.":          "Port the cart to C#",
		"## Исправить округление\nПочему.":         "Исправить округление",
		"#12 Round prices":                         "#12 Round prices",

		"Done.":                                 none,
		"Done":                                  none,
		"Fixed the rounding.":                   none,
		"I fixed the rounding.\n\nDetails.":     none,
		"I've fixed the rounding\n\nDetails.":   none,
		"The price is now 3\n\nDetails.":        none,
		"All tests pass.\n\nDetails.":           none,
		"Fixed it. Tests pass\n\nDetails.":      none,
		"価格を修正しました。\n\n詳細です。":                   none,
		"Ich habe den Preis geändert.\n\nMehr.": none,
		"Changes in this branch:\n\n- one":      none,
		"## Summary\n\nRounds prices.":          none,
		"Prices were rounded down, so\nthis":    none,
		"- one\n- two":                          none,
		"":                                      none,
	} {
		title, _ := task.Task{Title: none}.Headline(summary)
		assert.Equal(t, want, title, summary)
	}
}

func TestHandoffsSubjectsTakeTheFormOfTheOthers(t *testing.T) {
	for want, c := range map[string]struct{ branch, base []string }{
		"Rewind it":                 {branch: []string{"Round prices"}, base: []string{"fix: a"}},
		"revert(cart): rewind it":   {branch: []string{"Tidy", "feat(cart)!: round prices"}},
		"revert: Rewind it":         {branch: []string{"fix: Round prices"}},
		"PROJ-12: Rewind it":        {branch: []string{"PROJ-12: Round prices"}},
		"[PROJ-12] Rewind it":       {branch: []string{"[PROJ-12] Round prices"}},
		"PROJ-12 revert: rewind it": {branch: []string{"PROJ-12 fix: round prices"}},
		"net/http: rewind it":       {branch: []string{"net/http: round prices"}},
		"revert: rewind it":         {base: []string{"PROJ-1 fix(a): b", "docs: c", "Start"}},
	} {
		assert.Equal(t, want, task.Task{}.SubjectLike(c.branch, c.base, task.Reverting, "Rewind it"))
	}
}

func TestANewTitleAloneCanMendACheck(t *testing.T) {
	failed := submitted(t).delivered("c1").checked(green, redCI).working()
	s := failed.then(task.AgentFinished{Commit: "c1", Summary: "fix: round prices"})
	assert.Equal(t, "fix: round prices", s.PullRequestTitle())
	assert.Contains(t, s.effects, task.PullRequest)
	assert.True(t, s.Verdict.PredatesRetitle("ci", ""))
	assert.Equal(t, task.NeedsHuman, s.then(task.RemoteChecksFinished{Commit: "c1", Results: redCI}).Phase)

	s = s.then(task.RemoteChecksFinished{Commit: "c1"})
	assert.Equal(t, task.InReview, s.Phase)
	s = s.then(hello).working().then(task.AgentFinished{Commit: "c1", Summary: "In cart.go"})
	assert.Equal(t, "fix: round prices", s.PullRequestTitle(), "an answer to a question is no title")
}
