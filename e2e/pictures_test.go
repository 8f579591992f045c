package e2e

import (
	"bytes"
	"image"
	"image/png"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
)

const serveWorkTree = `node -e "require('http').createServer((q, r) => require('fs').readFile('.' + q.url,` +
	` (_, page) => r.end(page))).listen(8123, () => require('fs').writeFileSync('/tmp/up', ''))" &` +
	` until test -e /tmp/up; do sleep 0.05; done`

func browse(tool string, arguments Args) Step { return Call("playwright-browser_"+tool, arguments) }

type citedPicture struct {
	ID, Caption string
	Earlier     bool
}

func (w *world) pictures(id string) []citedPicture {
	var answer struct{ Pictures []citedPicture }
	w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, &answer)
	return answer.Pictures
}

func TestAReviewerSeesBeforeAndAfter(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).serve().enable(nil)
	w.push("main", map[string]string{"shop.html": `<!doctype html><h1 style="color: red">The shop</h1>` +
		`<img src="https://cdn.invalid/logo.png">`})
	open := browse("navigate", Args{"url": "http://localhost:8123/shop.html"})
	shoot := func(name string) Step { return browse("take_screenshot", Args{"filename": name}) }
	id := w.submit("Make it blue",
		Call("load_tools", Args{"server": "playwright"}),
		Together(Bash(serveWorkTree), open, shoot("before.png")),
		Together(Bash("sed -i s/red/blue/ shop.html"), open, shoot("after.png")),
		Bash("cp /tmp/screenshots/after.png wanted.png"),
		browse("navigate", Args{"url": w.server.url() + "/healthz"}),
		Say("Make the title blue\n\n![Before](before.png) ![After](afer.png)"),
		Say("Make the title blue\n\n![Before](before.png) ![After](/tmp/screenshots/after.png) "+
			"![Lost](elsewhere/after.png) `![Code](before.png)`"),
		Bash("sed -i s/blue/green/ shop.html; rm -rf /tmp/screenshots"),
		Say("Make the title green\n\n![At first](/tmp/screenshots/before.png)"))
	w.waitIdle(id, "in_review")

	requests := w.model.Requests("Make it blue")
	assert.NotContains(t, strings.Join(toolsOf(requests[0]), " "), "playwright-")
	assert.Equal(t, event.MCPDeferred, loggedEvents[event.MCPServersLoaded](w, id)[0].Servers[1].Status)
	seen := requests[3].Images()
	require.Len(t, seen, 2, requests[3].LastToolResult())
	assert.NotEqual(t, seen[0], seen[1])
	assert.Contains(t, requests[5].LastToolResult(), "ERR_CONNECTION_REFUSED",
		"the host's localhost is not the sandbox's")
	assert.Contains(t, requests[6].LastUserMessage(), `do not exist: ["afer.png"]`)
	assert.NotContains(t, w.log(id), "task.firewall_blocked", "no request of the browser's reaches the firewall")

	_, diff := w.call(http.MethodGet, "/api/agents/tasks/"+id+"/diff", nil)
	assert.Contains(t, string(diff), "wanted.png")
	assert.NotRegexp(t, "before|after", string(diff))
	pictures := w.pictures(id)
	require.Len(t, pictures, 2)
	_, after := w.call(http.MethodGet, "/api/agents/tasks/"+id+"/attachments/"+pictures[1].ID, nil)
	assert.Equal(t, seen[1].Data, after)
	body := func() string { return w.repo.PullRequests()[0].Body }
	assert.Contains(t, body(), "(Picture: Before) (Picture: After) (Missing picture: Lost) `![Code](before.png)`")
	w.eventually("the link in the pull request", func() bool {
		return strings.Contains(body(), "[After]("+w.server.url()+"/tasks/"+id+"/attachments/"+pictures[1].ID+")")
	})

	w.must(http.MethodPost, "/api/agents/tasks/"+id+"/messages", object{"prompt": "Green"}, nil)
	w.eventually("the second summary", func() bool { return w.pictures(id)[0].Caption == "At first" })
	assert.Equal(t, []citedPicture{{pictures[0].ID, "At first", true}, {pictures[1].ID, "After", true}}, w.pictures(id))
	assert.Equal(t, seen, w.model.Requests("Make it blue")[7].Images())
}

func TestALocalSessionKeepsItsImages(t *testing.T) {
	var shot bytes.Buffer
	require.NoError(t, png.Encode(&shot, image.NewGray(image.Rect(0, 0, 4, 4))))
	c := newCLI(t, map[string]string{"shot.png": shot.String()},
		Call("view", Args{"path": "shot.png"}), Say("Seen."), Say("Again."))
	require.Zero(t, c.run("-p", "Look").code)
	c.Write(map[string]string{"shot.png": "changed"})
	require.Zero(t, c.run("-p", "Once more", "--continue").code)
	require.Len(t, c.lastRequest().Images(), 1)
	assert.Equal(t, shot.Bytes(), c.lastRequest().Images()[0].Data)
}
