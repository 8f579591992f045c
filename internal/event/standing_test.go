package event_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
)

func TestTheMarksAloneTellWhatStands(t *testing.T) {
	for seed := range uint64(200) {
		random, turn := rand.New(rand.NewPCG(seed, 0)), 0
		var log, marks []event.Event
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
			if log = append(log, e); slices.Contains(event.TimelineTypes, e.Type) {
				marks = append(marks, e)
			}
		}
		whole, standing := event.TimelineOf(log), event.StandingOf(marks)
		require.Equal(t, whole.Events, slices.DeleteFunc(log, func(e event.Event) bool { return !standing.Has(e.Seq) }), "seed %d", seed)
		require.Equal(t, whole.LastTurn, standing.LastTurn)
	}
}
