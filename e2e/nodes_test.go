package e2e

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

// serveAsCompose starts two web nodes and two workers at once on an empty database, and returns the web
// nodes. The world's server becomes a balancer that sends no two requests in a row to the same one.
func (w *world) serveAsCompose() []*process {
	backend := storetest.Servers(w.t)
	w.with("HANDOFF_DATABASE_URL="+backend.Database, "HANDOFF_REDIS_URL="+backend.RedisURL,
		"HANDOFF_SECRET_KEY="+storetest.SecretKey)
	nodes := make([]*process, 4)
	var starting sync.WaitGroup
	for i, command := range []string{"serve --no-worker", "serve --no-worker", "worker", "worker"} {
		env := append(slices.Clone(w.env), "HANDOFF_DATA_DIR="+w.t.TempDir(), "HANDOFF_CONCURRENCY=1")
		starting.Go(func() { nodes[i] = start(w.t, env, strings.Fields(command)...) })
	}
	starting.Wait()
	require.NotContains(w.t, nodes, (*process)(nil))

	var requests atomic.Int64
	balancer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(nodes[requests.Add(1)%2].url(), "://")
	}})
	w.t.Cleanup(balancer.Close)
	w.server = &process{firstLine: "A balancer at " + balancer.URL}
	w.github.SetWebhook(balancer.URL+"/webhooks/github", webhookSecret)
	return nodes[:2]
}

// watchLog opens a task's live log, and returns a function that reads until a line contains all of the texts.
func (w *world) watchLog(id string) (until func(texts ...string)) {
	ctx, cancel := context.WithTimeout(w.t.Context(), waitTimeout)
	w.t.Cleanup(cancel)
	address := w.server.url() + "/api/agents/tasks/" + id + "/events"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	require.NoError(w.t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + adminToken}, "Accept": {"text/event-stream"}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(w.t, err)
	w.t.Cleanup(func() { response.Body.Close() })
	lines := bufio.NewReader(response.Body)
	return func(texts ...string) {
		line := ""
		for slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) }) {
			line, err = lines.ReadString('\n')
			require.NoError(w.t, err, "waiting for %q", texts)
		}
	}
}

// signInBy signs in with the link that a node prints, and returns a function that loads a page with that cookie.
func (w *world) signInBy(node *process) (page func(path string) string) {
	jar, err := cookiejar.New(nil)
	require.NoError(w.t, err)
	browser := &http.Client{Jar: jar}
	visit := func(method, path string) string {
		request, err := http.NewRequest(method, w.server.url()+path, nil)
		require.NoError(w.t, err)
		response, err := browser.Do(request)
		require.NoError(w.t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		require.NoError(w.t, err)
		require.Equal(w.t, http.StatusOK, response.StatusCode, string(text))
		require.NotEqual(w.t, "/login", response.Request.URL.Path)
		return string(text)
	}
	command := exec.Command(binary, "login-link")
	command.Env = node.cmd.Env
	link, err := command.Output()
	require.NoError(w.t, err)
	_, token, _ := strings.Cut(strings.TrimSpace(string(link)), "token=")
	visit(http.MethodPost, "/login?token="+token)
	return func(path string) string { return visit(http.MethodGet, path) }
}

func TestEverythingWorksWhicheverNodeAnswers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{})
	webNodes := w.serveAsCompose()
	page := w.signInBy(webNodes[0])
	notices := make(chan string, 16)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body)
		notices <- string(body)
	}))
	defer receiver.Close()
	webhook := object{"url": receiver.URL, "scopes": []string{"local"}, "events": []string{"review"}}
	w.enable(priceCheck).must(http.MethodPost, "/api/webhooks", webhook, nil)

	hold := NewHold()
	id := w.submit("Fix the price", hold.Then(Together(setPrice("3"), setPrice("9"))),
		Bash("echo second-turn > extra.txt"), Bash("echo streamed-$((6*7)); sleep 600"), Say("Done."))
	w.waitReached(hold)

	// The first worker's only slot is taken, so the other worker runs this task.
	local := gittest.New(t, shopFiles)
	local.Git("config", "receive.denyCurrentBranch", "updateInstead")
	w.must(http.MethodPost, "/api/repos",
		object{"name": "local/shop", "git_url": local.Dir, "require_second_reviewer": false}, nil)
	w.model.Script("Raise it", setPrice("4"), Say("Raised."))
	plain := w.waitIdle(w.submitTo("local/shop", object{"prompt": "Raise it"}), "in_review")
	w.act(plain.ID, "merge", object{"commit": plain.HeadSHA})
	assert.Equal(t, "4", local.Git("show", "main:price.txt"))

	logs := []func(...string){w.watchLog(id), w.watchLog(id)}
	w.act(id, "messages", object{"prompt": "Never 9"})
	hold.Release()
	for _, until := range logs {
		until("partialOutput", "streamed-42")
	}
	assert.Equal(t, "Never 9", w.model.Requests("Fix the price")[1].LastUserMessage())

	w.act(id, "stop", nil)
	for _, until := range logs {
		until(`"phase":"stopped"`)
	}
	w.act(id, "messages", object{"prompt": "Go on"})
	assert.Contains(t, w.pushedFiles(id), "extra.txt")
	for range webNodes {
		_, diff := w.call(http.MethodGet, "/api/agents/tasks/"+id+"/diff", nil)
		assert.Contains(t, string(diff), "+second-turn")
	}
	for range webNodes {
		assert.Contains(t, page("/tasks/"+id+"/files"), "second-turn")
	}

	preview := w.postRewind(id, "rewind", object{"before_turn": 2, "dry_run": true})
	assert.Equal(t, []string{"extra.txt"},
		w.postRewind(id, "rewind", object{"before_turn": 2, "head": preview.Head}).Restored)
	assert.NotContains(t, w.pushedFiles(id), "extra.txt")
	assert.Equal(t, []string{"extra.txt"}, w.postRewind(id, "undo-rewind", nil).Restored)
	assert.Contains(t, w.pushedFiles(id), "extra.txt")
	assert.Equal(t, "3\n", w.file(w.waitIdle(id, "in_review").HeadRef, "price.txt"))
	assert.Len(t, w.repo.PullRequests(), 1)

	// The description links to a web node, although the workers were not configured with an address, and started before
	// a web node had stored one.
	assert.Regexp(t, "("+webNodes[0].url()+"|"+webNodes[1].url()+")/tasks/"+id, w.repo.PullRequests()[0].Body)
	w.eventually("the notice", func() bool { return len(notices) > 0 })
	assert.Contains(t, <-notices, plain.ID)
	assert.Empty(t, notices)
}
