package agent

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/model"
)

// DefaultMaxTurns is the limit on one agent's turns in a run when Limits.Turns is zero.
const DefaultMaxTurns = 300

// Limits bound one run. Time and Tokens include what sub-agents use, and zero means unlimited. Limits are checked
// between turns, and the model always gets a warning and one turn to act on it.
type Limits struct {
	Turns  int
	Time   time.Duration
	Tokens int64
}

// Loop detection. A turn is a repeat if a recent turn had the same calls and the same results. Only consecutive repeats
// count, so polling that shows progress, or running the same test after each new edit, is not a loop.
const (
	recentTurns   = 10
	repeatsToWarn = 3
	repeatsToStop = 6
	// warnAt is the fraction of the time or token limit at which the model is warned.
	warnAt = 0.85
)

const (
	loopWarning = "You are repeating earlier steps and getting the same results. Try another approach, " +
		"or give a final message that starts with \"Blocked:\". If this goes on, the run will be stopped.\n"
	wrapUp = " Leave the work in a sound state, and give a final message. If the task is not done, " +
		"start it with \"Blocked:\".\n"
)

// limits decides when one agent has gone on too long.
type limits struct {
	team            *team
	maxTurns, turns int
	warnedOfBudget  bool
	recent          []uint64
	repeats         int
}

func newLimits(t *team) limits {
	return limits{team: t, maxTurns: cmp.Or(max(0, t.cfg.Limits.Turns), DefaultMaxTurns)}
}

// countTurn counts a finished turn, given as the reply followed by its results, and checks whether it is a repeat.
func (l *limits) countTurn(turn []model.Message, truncated bool) {
	hash := fnv.New64a()
	if !truncated { // All truncated replies count as the same turn, whatever their text.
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

// forgetRepeats resets loop detection, because a new message can be a good reason to do something again.
func (l *limits) forgetRepeats() {
	l.recent = nil
	l.repeats = 0
}

// budget returns the time or token limit that is closer to running out, and the fraction of it that is used.
func (l *limits) budget() (name string, used float64) {
	if limit := l.team.cfg.Limits.Time; limit > 0 {
		name = "time limit of " + limit.String()
		used = float64(time.Since(l.team.started)) / float64(limit)
	}
	if limit := l.team.cfg.Limits.Tokens; limit > 0 {
		if share := float64(l.team.tokens.Load()) / float64(limit); share > used {
			name = fmt.Sprintf("limit of %d tokens", limit)
			used = share
		}
	}
	return name, used
}

// reached returns the sentence for Outcome.Limit, or "" while the run may go on.
func (l *limits) reached() string {
	name, used := l.budget()
	switch {
	case l.repeats >= repeatsToStop:
		return "The agent kept repeating the same steps with the same results, even after a warning."
	case l.turns >= l.maxTurns:
		return fmt.Sprintf("The agent reached its limit of %d turns without finishing.", l.maxTurns)
	case used >= 1 && l.warnedOfBudget:
		return "The agent reached its " + name + " without finishing."
	}
	return ""
}

// warning returns what to tell the model before its next turn, or "".
func (l *limits) warning() (text string) {
	if l.repeats == repeatsToWarn {
		text = loopWarning
	}
	if left := l.maxTurns - l.turns; left == min(10, max(1, l.maxTurns/10)) {
		text += fmt.Sprintf("Turns left in this run: %d.", left) + wrapUp
	}
	if name, used := l.budget(); used >= warnAt && !l.warnedOfBudget {
		l.warnedOfBudget = true
		text += fmt.Sprintf("This run has used %.0f%% of its %s.", min(used, 1)*100, name) + wrapUp
	}
	return text
}
