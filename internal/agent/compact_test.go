package agent_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	mt "github.com/handoff/handoff/internal/model/modeltest"
)

const window = 20_000

// longTask scripts a model that plays the given number of turns regardless of compaction, and that rejects
// any request larger than window.
func longTask(t *testing.T, provider string, turns int64, turn func(n int64) mt.Step) *harness {
	h := newHarness(t, provider)
	var played atomic.Int64
	play := mt.Func(func(request mt.Request) mt.Step {
		switch {
		case len(request.Body)/4 > window:
			return mt.Overflow()
		case strings.HasPrefix(request.LastUserMessage(), "Your context is nearly full"):
			return mt.Say(fmt.Sprintf("Summary after %d.", played.Load()))
		case played.Load() == 2:
			h.log.send("Mind the <edge> cases")
		case played.Load() >= turns:
			return done
		}
		return turn(played.Add(1))
	})
	h.server.Script("", script(int(turns)+1, func(int) mt.Step { return play })...)
	return h
}

func TestOldOutputIsClearedBeforeAnythingIsSummarised(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		h := longTask(t, provider, 14, func(n int64) mt.Step { return mt.Bash(fmt.Sprintf("printf '%d%%8000s'", n)) })
		h.Models[0].Window = window
		assert.Equal(t, "Done.", h.outcome().Answer)
		compactions := payloads[event.CompactionComplete](h.log.stored)
		require.NotEmpty(t, compactions)
		assert.Less(t, len(compactions), 3, "it clears in batches, for the cache's sake")
		assert.Empty(t, compactions[0].SummaryContent)
		results := h.lastRequest().ToolResults()
		require.Len(t, results, 14)
		assert.Contains(t, results[0], "Old output removed")
		assert.True(t, strings.HasPrefix(results[13], "14 "))
	})
}

func TestASummaryKeepsWhatPeopleWroteVerbatim(t *testing.T) {
	wordy := func(n int64) mt.Step { return mt.Together(mt.Say(strings.Repeat("word ", 1600)), viewFile(int(n))) }
	for name, told := range map[string]int64{
		"a known window": window,
		"a window smaller than it was said to be": 50 * window,
	} {
		t.Run(name, func(t *testing.T) {
			h := longTask(t, model.Anthropic, 24, wordy)
			h.Models[0].Window = told
			assert.Equal(t, "Done.", h.outcome().Answer)
			messages := h.lastRequest().UserMessages()
			require.Len(t, messages, 3)
			assert.Equal(t, []string{"Do the task", "Mind the <edge> cases"}, messages[:2])
			assert.Contains(t, messages[2], "Summary after")

			// Another worker builds the same request from the log.
			sent := h.lastRequest().Body
			h.log.stored = h.log.stored[:len(h.log.stored)-3]
			h.outcome()
			assert.Equal(t, string(sent), string(h.lastRequest().Body))
		})
	}
}
