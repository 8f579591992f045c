package web_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web"
)

// largeDiff is just under the most that Handoff stores.
func largeDiff() *store.Diff {
	var diff store.Diff
	for i := range 5000 {
		lines := strings.Split(strings.Repeat("\n\tif total := sum(items, 12); total > limit { // \"why\"", 13)[1:],
			"\n")
		diff.Patch = append(diff.Patch, addedFile(fmt.Sprintf("pkg/part%02d/file%04d.go", i/50, i), lines...)...)
	}
	return &diff
}

// longLog returns 2,000 turns. With an agentID, they are a sub-agent's, under one call of the main agent.
func longLog(agentID string) (events []event.Event) {
	if agentID != "" {
		events = append(events, event.New(event.ToolStart{ToolCallID: agentID, ToolName: "task"}),
			event.New(event.SubagentStarted{Subagent: event.Subagent{ToolCallID: agentID}}))
		events[1].AgentID = agentID
	}
	for i := range 2000 {
		id := fmt.Sprint(i)
		for _, payload := range []event.Payload{
			event.TurnStart{TurnID: id},
			event.AssistantMessage{MessageID: id, Content: "I will read **the next file**, then run `make test`."},
			event.ToolStart{ToolCallID: id, ToolName: "bash", Arguments: json.RawMessage(`{"command": "make test"}`)},
			event.ToolComplete{
				ToolCallID: id, Success: true,
				Result: &event.ToolResult{Content: strings.Repeat("ok   example.com/shop/cart  0.01s\n", 60)},
			},
			event.TurnEnd{TurnID: id},
		} {
			e := event.New(payload)
			e.AgentID = agentID
			events = append(events, e)
		}
	}
	return events
}

func BenchmarkOpening(b *testing.B) {
	ctx := b.Context()
	db := storetest.SQLite(b)
	diff := largeDiff()
	_, err := db.SaveRepository(ctx, store.Repository{Name: repoName, Enabled: true})
	require.NoError(b, err)
	for id, revision := range map[string]store.Revision{
		"diff": {Diff: diff}, "log": {Events: longLog("")}, "subagent": {Events: longLog("helper")},
	} {
		_, err := db.CreateTask(ctx, task.Task{ID: id, Repo: repoName})
		require.NoError(b, err)
		revision.Fact = task.OutsiderRead{}
		for ; len(revision.Events) > 1000; revision.Events = revision.Events[1000:] {
			_, err = db.Revise(ctx, id, store.Revision{Events: revision.Events[:1000], Fact: revision.Fact})
			require.NoError(b, err)
		}
		_, err = db.Revise(ctx, id, revision)
		require.NoError(b, err)
	}
	admin, err := db.FirstAdmin(ctx)
	require.NoError(b, err)
	session, err := db.IssueToken(ctx, store.BrowserSession, admin.ID, time.Hour)
	require.NoError(b, err)
	server := httptest.NewServer(web.New(web.Options{Services: app.New(db, settings.Env{})}))
	defer server.Close()

	for _, c := range []struct{ name, path, shows string }{
		{"Files5000", "/tasks/diff/files", "file4999.go"},
		{"LastPart5000", "/tasks/diff/files/part?from=4900&version=" + patch.Version(diff.Patch), "file4999.go"},
		{"Task5000Files", "/tasks/diff", "5,000 files"},
		{"Task10000Events", "/tasks/log", "the next file"},
		{"Task10000SubagentEvents", "/tasks/subagent", "the next file"},
	} {
		b.Run(c.name, func(b *testing.B) {
			request, err := http.NewRequest(http.MethodGet, server.URL+c.path, nil)
			require.NoError(b, err)
			request.AddCookie(&http.Cookie{Name: "handoff_session", Value: session})
			var page []byte
			for b.Loop() {
				response, err := server.Client().Do(request)
				require.NoError(b, err)
				page, err = io.ReadAll(response.Body)
				require.NoError(b, err)
				require.NoError(b, response.Body.Close())
			}
			require.True(b, strings.Contains(string(page), c.shows), "%.500s", page)
			b.ReportMetric(float64(len(page))/1000, "kB")
		})
	}
}
