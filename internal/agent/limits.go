package agent

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/handoff/handoff/internal/model"
)

// DefaultMaxTurns is the most turns in a run unless Config says otherwise.
const DefaultMaxTurns = 300

// A turn is a repeat if one of the recent turns had the same calls and the same results. Only an unbroken
// series counts, so polling that shows progress and running one test after each new edit are not loops.
const (
	recentTurns   = 10
	repeatsToWarn = 3
	repeatsToStop = 6
)

const loopWarning = "You are repeating earlier steps and getting the same results. Try another approach, " +
	"or give a final message that says what blocks you. If this goes on, the run will be stopped."

// limits decides when a run has gone on too long, and gives the model one warning before.
type limits struct {
	maxTurns, turns int
	recent          []uint64
	repeats         int
}

// countTurn takes a reply followed by its results.
func (l *limits) countTurn(turn []model.Message, truncated bool) {
	hash := fnv.New64a()
	if !truncated { // Cut replies are all alike, however their text differs.
		for i, call := range turn[0].Calls {
			fmt.Fprintf(hash, "%s\x00%s\x00%s\x00", call.Name, call.Arguments, turn[i+1].Text)
		}
	}
	if slices.Contains(l.recent, hash.Sum64()) {
		l.repeats++
	} else {
		l.repeats = 0
	}
	l.recent = append(l.recent[max(0, len(l.recent)-recentTurns+1):], hash.Sum64())
	l.turns++
}

// forgetRepeats starts afresh, because a new message can be a good reason to do something again.
func (l *limits) forgetRepeats() { l.recent, l.repeats = nil, 0 }

// reached returns the sentence for Outcome.Limit, or "" while the run may go on.
func (l *limits) reached() string {
	switch {
	case l.repeats >= repeatsToStop:
		return "The agent kept repeating the same steps with the same results, even after a warning."
	case l.turns >= l.maxTurns:
		return fmt.Sprintf("The agent reached its limit of %d turns without finishing.", l.maxTurns)
	}
	return ""
}

// warning returns what to tell the model before its next turn, or "".
func (l *limits) warning() string {
	var text string
	if l.repeats == repeatsToWarn {
		text = loopWarning + "\n"
	}
	if left := l.maxTurns - l.turns; left == min(10, max(1, l.maxTurns/10)) {
		text += fmt.Sprintf("Turns left in this run: %d. Leave the work in a sound state, and give a final message that says what is done and what is not.\n", left)
	}
	return text
}
