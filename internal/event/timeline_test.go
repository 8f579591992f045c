package event_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
)

// cutAndSplice is the reference for Timeline. It keeps a list of events, cuts the list at each rewind, and splices the
// cut events back in at each undo.
func cutAndSplice(log []event.Event) (kept []event.Event) {
	type cut struct {
		at     int
		events []event.Event
	}
	var cuts []cut
	for _, e := range log {
		event.On(e, func(event.TurnStart) { cuts = nil })
		event.On(e, func(p event.Rewound) {
			at := slices.IndexFunc(kept, func(e event.Event) bool {
				start, _ := event.As[event.TurnStart](e)
				return start.Number() == p.BeforeTurn
			})
			if at < 0 {
				at = len(kept)
			}
			cuts = append(cuts, cut{at, slices.Clone(kept[at:])})
			kept = kept[:at]
		})
		if event.Is[event.RewindUndone](e) && len(cuts) > 0 {
			last := cuts[len(cuts)-1]
			cuts = cuts[:len(cuts)-1]
			kept = slices.Concat(kept[:last.at], last.events, kept[last.at+1:])
		}
		kept = append(kept, e)
	}
	return kept
}

func TestTurnStartsRewindsAndUndosAloneDecideWhichEventsCount(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		turn := 0
		var log, timelineEvents []event.Event
		for seq := range int64(60) {
			var p event.Payload = event.UserMessage{}
			switch random.IntN(7) {
			case 0, 1:
				turn++
				p = event.TurnStart{TurnID: strconv.Itoa(turn)}
			case 2:
				p = event.Rewound{BeforeTurn: random.IntN(turn+1) + 1}
			case 3:
				p = event.RewindUndone{}
			}
			e := event.New(p).At("task", seq+1)
			log = append(log, e)
			if slices.Contains(event.TimelineTypes, e.Type) {
				timelineEvents = append(timelineEvents, e)
			}
		}
		whole := event.TimelineOf(log)
		require.Equal(t, cutAndSplice(log), whole.Events, "seed %d", seed)
		partial := event.TimelineOf(timelineEvents)
		included := slices.DeleteFunc(log, func(e event.Event) bool { return !partial.Includes(e.Seq) })
		require.Equal(t, whole.Events, included, "seed %d", seed)
		require.Equal(t, whole.LastTurn, partial.LastTurn)
	}
}
