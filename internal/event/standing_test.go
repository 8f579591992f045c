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
		random := rand.New(rand.NewPCG(seed, 0))
		turn := 0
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
			log = append(log, e)
			if slices.Contains(event.TimelineTypes, e.Type) {
				marks = append(marks, e)
			}
		}
		whole := event.TimelineOf(log)
		standing := event.StandingOf(marks)
		require.Equal(t, whole.Events, slices.DeleteFunc(log, func(e event.Event) bool { return !standing.Has(e.Seq) }),
			"seed %d", seed)
		require.Equal(t, whole.LastTurn, standing.LastTurn)
	}
}
