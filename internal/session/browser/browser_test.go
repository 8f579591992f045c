package browser

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/picture"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// host runs commands on this machine, with its value as their temporary directory.
type host string

func (h host) command(c sandbox.Command) *exec.Cmd {
	command := exec.Command(c.Args[0], c.Args[1:]...)
	command.Env = append(os.Environ(), "TMPDIR="+string(h))
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return command
}

func (h host) Run(_ context.Context, c sandbox.Command, output io.Writer) (sandbox.Exit, error) {
	command := h.command(c)
	command.Stdin = bytes.NewReader(c.Stdin)
	command.Stdout = output
	return sandbox.Exit{}, command.Run()
}

type process struct {
	io.Reader
	io.Writer
	group int
}

func (p process) Close() error { return syscall.Kill(-p.group, syscall.SIGKILL) }

func (h host) Start(_ context.Context, c sandbox.Command, _ io.Writer) (io.ReadWriteCloser, error) {
	command := h.command(c)
	input, _ := command.StdinPipe()
	output, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		return nil, err
	}
	return process{output, input, command.Process.Pid}, nil
}

const shop = `<!doctype html><title>Shop</title><h1>The shop</h1>
<form action="/found"><label>Search <input name="q" value="old"></label>
<select name="size"><option>Small<option value="l">Large</select>
<input type="date" name="day"><button>Go</button></form>
<iframe srcdoc="<button onclick='this.innerText=&quot;Framed done&quot;'>Framed</button>"></iframe>
<div style="height: 2000px"></div>
<button id="buy" style="width: 100px; height: 40px"
  onclick="confirm('Sure?') && fetch('/price').then(r => r.text()).then(t => this.innerText = t)">Buy</button>
<a href="/help" target="_blank">Help</a><script>console.log("ready", 1); missing()</script>`

const insistent = `<!doctype html><h1></h1><a href="/ask" target="_blank">Again</a><script>
let given; while (!given) given = prompt("Your name?")
document.querySelector("h1").innerText = "Hello, " + given
onbeforeunload = event => event.preventDefault()</script>`

func TestTheToolsDriveChromium(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			_, _ = io.WriteString(w, shop)
		case "/ask":
			_, _ = io.WriteString(w, insistent)
		default:
			_, _ = io.WriteString(w, "Served "+r.URL.Path)
		}
	}))
	t.Cleanup(site.Close)
	temp, err := os.MkdirTemp("", "") // Chromium's socket needs a short path.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	b := &Browser{Sandbox: host(temp)}
	t.Cleanup(b.Close)

	try := func(name string, in object) ([]sdk.Content, error) {
		given, _ := json.Marshal(in)
		return b.run(t.Context(), tools[slices.IndexFunc(tools, func(t tool) bool { return t.name == name })], given)
	}
	call := func(name string, in object) string {
		t.Helper()
		content, err := try(name, in)
		require.NoError(t, err)
		return content[0].(*sdk.TextContent).Text
	}
	sizeOf := func(in object) [2]int {
		content, err := try("take_screenshot", in)
		require.NoError(t, err)
		info, err := picture.Inspect(content[1].(*sdk.ImageContent).Data)
		require.NoError(t, err)
		return [2]int{info.Width, info.Height}
	}

	page := call("navigate", object{"url": site.URL})
	t.Log(page)
	ref := func(label string) string {
		match := regexp.MustCompile(label + `.*\[ref=(e\d+)\]`).FindStringSubmatch(page)
		require.NotNil(t, match, page)
		return match[1]
	}
	assert.Contains(t, page, `- heading "The shop" [level=1]`)
	assert.Contains(t, page, "missing is not defined")
	assert.Contains(t, call("console_messages", nil), "[log] ready 1")
	assert.Contains(t, call("click", object{"target": ref(`button "Framed"`)}), "Framed done")
	assert.Contains(t, call("click", object{"ref": ref(`button "Buy"`)}), "Sure?")
	call("handle_dialog", object{"accept": true})
	call("wait_for", object{"text": "Served /price"})
	assert.Contains(t, call("network_requests", nil), "/price => 200")
	call("hover", object{"target": "h1"})
	assert.Equal(t, `[true]`, call("evaluate", object{"target": "h1", "function": "e => [e.matches(':hover')]"}))

	assert.Equal(t, [2]int{1280, 720}, sizeOf(object{"filename": "../../shots/before"}))
	assert.FileExists(t, filepath.Join(temp, "screenshots/shots/before.png"))
	assert.InDelta(t, 40, sizeOf(object{"target": "#buy"})[1], 1)
	call("resize", object{"width": 390, "height": 800})
	whole := sizeOf(object{"fullPage": true, "filename": "whole.JPG"})
	assert.Equal(t, 390, whole[0])
	assert.Greater(t, whole[1], 2000)

	call("select_option", object{"target": "select", "values": []string{"Large"}})
	call("type", object{"target": "[type=date]", "text": "2030-01-02"})
	call("type", object{"target": ref("textbox"), "text": "hat"})
	call("press_key", object{"key": "s"})
	call("press_key", object{"key": "Enter"})
	call("wait_for", object{"text": "Served /found"})
	assert.Contains(t, call("snapshot", nil), "/found?q=hats&size=l&day=2030-01-02")
	call("navigate_back", nil)
	call("click", object{"target": "a"})
	call("wait_for", object{"text": "Served /help"})

	_, err = try("click", object{"target": "#none"})
	assert.ErrorContains(t, err, "nothing matches")
	_, err = try("evaluate", object{"function": "() => nothing"})
	assert.ErrorContains(t, err, "nothing is not defined")
	_, err = try("navigate", object{"url": "file://" + temp})
	assert.ErrorContains(t, err, "give an http URL")

	_, err = try("handle_dialog", object{"accept": true})
	assert.ErrorContains(t, err, "no dialog is open")
	const asked = `dialog (prompt): "Your name?"`
	assert.Contains(t, call("navigate", object{"url": site.URL + "/ask"}), asked)
	_, err = try("take_screenshot", nil)
	assert.ErrorContains(t, err, asked)
	assert.Contains(t, call("handle_dialog", object{"accept": false}), asked)
	assert.Contains(t, call("handle_dialog", object{"accept": true, "promptText": "Ada"}), "Hello, Ada")
	assert.Contains(t, call("click", object{"target": "a"}), asked, "a new tab asks too")
	assert.Contains(t, call("handle_dialog", object{"accept": true, "promptText": "Bo"}), "Hello, Bo")
	call("click", object{"target": "h1"}) // Only a page that has been used may ask whether to leave it.
	assert.Contains(t, call("navigate", object{"url": site.URL + "/help"}), "Served /help")
	assert.Contains(t, call("evaluate", object{"function": "() => alert('Hi')"}), `dialog (alert): "Hi"`)
	call("close", nil)
	assert.Contains(t, call("take_screenshot", nil), "No page is loaded")
	assert.Contains(t, call("snapshot", nil), "about:blank", "the next call starts another browser")
}
