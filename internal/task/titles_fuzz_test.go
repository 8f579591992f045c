package task_test

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/task"
)

func FuzzAHeadlineIsOneLine(f *testing.F) {
	f.Add("## **fix(shop)!: [AB-1] set the price**\r\n\r\nIt was wrong.")
	f.Add("I looked at it. Here is what I found:\n- a")
	f.Fuzz(func(t *testing.T, summary string) {
		if utf8.ValidString(summary) {
			title, rest := task.Task{Title: "Fix the price"}.Headline(summary)
			assert.Regexp(t, `^[^\r\n]+$`, title)
			assert.True(t, utf8.ValidString(title) && utf8.ValidString(rest))
		}
	})
}
