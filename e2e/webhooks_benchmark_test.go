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

// BenchmarkWebhooks sends signed deliveries by the clock, however late the answers are. Each is about another issue, so no two
// share a job. Half-way a task finishes, and has to get its push and pull request through.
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
				return accepted(client, request)
			})
		}
		return nil
	})
	time.Sleep(time.Until(dueAt(len(requests) / 2)))
	floodedPush := finish()
	require.NoError(b, sending.Wait())

	for looked, seen := map[string]bool{}, 0; len(looked) < len(requests); time.Sleep(250 * time.Millisecond) {
		require.Less(b, time.Since(dueAt(len(requests))), 5*patience, "%d issues were looked at", len(looked))
		asked := w.github.Requests()
		for _, request := range asked[seen:] {
			if strings.HasSuffix(request.Path, "/events") {
				looked[request.Path] = true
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

// delivery is about 10 kB, as GitHub's are. Most of that is addresses which Handoff does not read.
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

func accepted(client *http.Client, request *http.Request) error {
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

// heldTask returns a function that times a task from its last reply until it is in review with a pull request.
func (w *world) heldTask(prompt string) func() time.Duration {
	hold := NewHold()
	id := w.submit(prompt, setPrice("3"), hold.Then(Say("Done.")))
	w.reached(hold)
	return func() time.Duration {
		began := time.Now()
		hold.Release()
		w.until(id, func(t apiTask) bool { return t.Phase == "in_review" && t.PullRequest != nil })
		return time.Since(began)
	}
}
