package session

import (
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

// longLog stores a 20 MB log of 1,000 turns. Half of it belongs to sub-agents. It has a summary every 50
// turns, and ends in a rewind.
func longLog(t testing.TB) *store.Store {
	db := storetest.SQLite(t)
	_, err := db.SaveRepository(t.Context(), store.Repository{Name: "acme/shop"})
	require.NoError(t, err)
	_, err = db.CreateTask(t.Context(), task.Task{ID: "long", Repo: "acme/shop"})
	require.NoError(t, err)
	lease, err := db.Claim(t.Context(), store.Job{Kind: store.SessionJob, Subject: "long"}, time.Hour)
	require.NoError(t, err)
	events := []event.Event{event.New(event.UserMessage{Content: "Go"})}
	text := strings.Repeat("x", 10_000)
	for turn := 1; turn <= 1000; turn++ {
		id := strconv.Itoa(turn)
		subagentMessage := event.New(event.UserMessage{Content: text})
		subagentMessage.AgentID = id + "-call"
		events = append(events,
			event.New(event.TurnStart{TurnID: id}),
			event.New(event.AssistantMessage{Content: id + text}),
			subagentMessage,
			event.New(event.TurnEnd{TurnID: id}),
		)
		if turn%50 == 0 {
			events = append(events, event.New(event.CompactionComplete{Success: true, SummaryContent: "Up to " + id}))
			_, err = lease.Save(t.Context(), store.Progress{Events: events})
			require.NoError(t, err)
			events = nil
		}
	}
	_, err = lease.Save(t.Context(), store.Progress{Events: []event.Event{event.New(event.Rewound{BeforeTurn: 990})}})
	require.NoError(t, err)
	return db
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestALongLogIsReplayedWithoutBeingHeld(t *testing.T) {
	db := longLog(t)
	before := liveBytes()
	paged, err := readHistory(t.Context(), db, "long")
	require.NoError(t, err)
	held := liveBytes() - before
	t.Log("bytes held:", held)
	assert.Less(t, held, int64(2<<20))

	whole, err := db.Events(t.Context(), "long", 0, -1)
	require.NoError(t, err)
	assert.True(t, assert.ObjectsAreEqual(agent.HistoryOf(whole), paged))
}

func BenchmarkReplayingAThousandTurns(b *testing.B) {
	db := longLog(b)
	for b.Loop() {
		_, err := readHistory(b.Context(), db, "long")
		require.NoError(b, err)
	}
}
