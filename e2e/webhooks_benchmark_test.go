package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

const deliveriesPerSecond, floodSeconds = 500, 10

// BenchmarkWebhooks sends signed deliveries at a fixed rate, however slow the responses are. Each is about a different
// issue, so no two share a job. Half-way through, a task finishes and must still push and open its pull request.
func BenchmarkWebhooks(b *testing.B) {
	w := newWorld(b, githubtest.RepoConfig{}).with("HANDOFF_GITHUB_POLL_INTERVAL=0")
	requests := make([]*http.Request, scaled(b, deliveriesPerSecond*floodSeconds))
	for range requests {
		_, err := w.repo.OpenIssue(w.writer, "The cart is slow", "It takes a second.")
		require.NoError(b, err)
	}
	w.serve().enable(nil)
	for i := range requests {
		requests[i] = w.delivery(repoName, "issue_comment",
			object{"action": "deleted", "issue": object{"number": i + 1}})
	}
	quietPush := w.heldTask("Before the flood")()
	finish := w.heldTask("In the flood")

	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: deliveriesPerSecond}}
	defer client.CloseIdleConnections()
	answers := make([]time.Duration, len(requests))
	var sending errgroup.Group
	cpu := cpuOf(w.server.cmd.Process.Pid)
	began := time.Now()
	dueAt := func(i int) time.Time { return began.Add(time.Duration(i) * time.Second / deliveriesPerSecond) }
	sending.Go(func() error {
		for i, request := range requests {
			time.Sleep(time.Until(dueAt(i)))
			sending.Go(func() error {
				defer func() { answers[i] = time.Since(dueAt(i)) }()
				return sendWebhook(client, request)
			})
		}
		return nil
	})
	time.Sleep(time.Until(dueAt(len(requests) / 2)))
	floodedPush := finish()
	require.NoError(b, sending.Wait())

	synced := map[string]bool{}
	seen := 0
	for ; len(synced) < len(requests); time.Sleep(250 * time.Millisecond) {
		require.Less(b, time.Since(dueAt(len(requests))), 5*waitTimeout, "%d issues were synced", len(synced))
		asked := w.github.Requests()
		for _, request := range asked[seen:] {
			if strings.HasSuffix(request.Path, "/events") {
				synced[request.Path] = true
			}
		}
		seen = len(asked)
	}
	report(b, map[string]float64{
		"p50-ms":          percentile(answers, 50),
		"p99-ms":          percentile(answers, 99),
		"slowest-ms":      percentile(answers, 100),
		"push-ms":         milliseconds(floodedPush),
		"quiet-push-ms":   milliseconds(quietPush),
		"drain-s":         time.Since(dueAt(len(requests))).Seconds(),
		"cpu-ms/delivery": milliseconds(cpuOf(w.server.cmd.Process.Pid)-cpu) / float64(len(requests)),
		"MiB":             w.serverMiB(),
	})
}

// delivery builds a signed webhook request of about 10 kB, like GitHub's. Most of it is URLs that Handoff ignores.
func (w *world) delivery(repo, event string, payload object) *http.Request {
	repository := object{"full_name": repo}
	for i := range 130 {
		repository[fmt.Sprintf("other_%d_url", i)] = w.github.URL + "/api/v3/repos/" + repo + "/other{/number}"
	}
	payload["repository"] = repository
	payload["sender"] = object{"login": "writer"}
	body, err := json.Marshal(payload)
	require.NoError(w.t, err)
	request, err := http.NewRequest(http.MethodPost, w.server.url()+"/webhooks/github", bytes.NewReader(body))
	require.NoError(w.t, err)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "X-Github-Event": {event}, "X-Github-Delivery": {uuid.NewString()},
		"X-Hub-Signature-256": {githubtest.Sign(webhookSecret, body)},
	}
	return request
}

// sendWebhook sends the request, and returns an error unless the status is 202.
func sendWebhook(client *http.Client, request *http.Request) error {
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusAccepted {
		return fmt.Errorf("%s: %s", response.Status, answer)
	}
	return err
}

// heldTask starts a task and holds back its last model reply. The returned function releases the reply, and returns how
// long the task then takes to be in review with a pull request.
func (w *world) heldTask(prompt string) func() time.Duration {
	hold := NewHold()
	id := w.submit(prompt, setPrice("3"), hold.Then(Say("Done.")))
	w.waitReached(hold)
	return func() time.Duration {
		began := time.Now()
		hold.Release()
		w.waitTask(id, func(t apiTask) bool { return t.Phase == "in_review" && t.PullRequest != nil })
		return time.Since(began)
	}
}
