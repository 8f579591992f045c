package e2e

import (
	"bufio"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/model/modeltest"
)

func TestACallThatAStopCutsOffIsCharged(t *testing.T) {
	t.Parallel()
	slow, err := modeltest.Start(modeltest.Options{Pace: 50 * time.Millisecond})
	require.NoError(t, err)
	t.Cleanup(slow.Close)
	slow.Script("", modeltest.Say(strings.Repeat("On and on.\n", 10_000)))
	w := newWorld(t, githubtest.RepoConfig{}).
		with("HANDOFF_MODEL_PROVIDER=anthropic", "HANDOFF_MODEL_BASE_URL="+slow.Config(model.Anthropic).BaseURL).
		serve().enable(nil)
	id := w.submitTo(repoName, object{"prompt": "Talk"})

	request, err := http.NewRequest(http.MethodGet, w.server.url()+"/api/agents/tasks/"+id+"/events", nil)
	require.NoError(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + adminToken}, "Accept": {"text/event-stream"}}
	events, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer events.Body.Close()
	for lines := bufio.NewScanner(events.Body); !strings.Contains(lines.Text(), "assistant.message_delta"); {
		require.True(t, lines.Scan())
	}
	w.act(id, "stop", nil)
	w.eventually("the call to be charged", func() bool { return len(loggedEvents[event.Usage](w, id)) == 1 })
}
