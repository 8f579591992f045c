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

// summarising runs a task whose second turn fills the window. Its requests for a summary get the replies in turn.
func summarising(t *testing.T, replies ...mt.Step) (h *harness, asked *[]mt.Request) {
	asked = new([]mt.Request)
	h = newHarness(t, model.Anthropic)
	turns := []mt.Step{viewFile(1), mt.Weigh(window*85/100, viewFile(2)), done}
	play := mt.Func(func(request mt.Request) mt.Step {
		steps := &turns
		if strings.HasPrefix(request.LastUserMessage(), "Your context is nearly full") {
			*asked = append(*asked, request)
			steps = &replies
		}
		step := (*steps)[0]
		*steps = (*steps)[1:]
		return step
	})
	h.server.Script("Do the task", play, play, play)
	h.Models[0].Window = window
	return h, asked
}

func TestTheRequestForASummaryIsReadFromTheCache(t *testing.T) {
	h, asked := summarising(t, mt.Say("So far."))
	h.outcome()
	require.Len(t, *asked, 1)
	previous := h.server.Requests("")[1]
	assert.False(t, (*asked)[0].NoCalls)
	assert.Equal(t, previous.Tools, (*asked)[0].Tools)
	assert.Equal(t, previous.Messages, (*asked)[0].Messages[:len(previous.Messages)])
}

func TestOnlyAWholeSummaryReplacesTheConversation(t *testing.T) {
	cut := mt.Truncate(mt.Say("So f"))
	call := mt.Together(mt.Say("Let me look."), viewFile(3))
	for _, replies := range [][]mt.Step{{cut}, {call}, {call, call}} {
		h, asked := summarising(t, append(replies, mt.Say("So far."))...)
		h.outcome()
		assert.Equal(t, "So far.", payloads[event.CompactionComplete](h.log.stored)[0].SummaryContent)
		assert.True(t, (*asked)[1].NoCalls)
		assert.Equal(t, len(replies) == 2, (*asked)[len(replies)].Tools == nil)
	}

	h, _ := summarising(t, cut, cut)
	_, err := h.run()
	require.ErrorContains(t, err, "cut off")
	assert.Empty(t, payloads[event.CompactionComplete](h.log.stored))
}

func TestReasoningCountsTowardsWhatIsKept(t *testing.T) {
	h := longTask(t, model.Anthropic, 12,
		func(n int64) mt.Step { return mt.Think(strings.Repeat("word ", 1600), viewFile(int(n))) })
	h.Models[0].Window = window
	h.outcome()
	assert.LessOrEqual(t, payloads[event.CompactionComplete](h.log.stored)[0].KeptMessages, 4)
}
