// Package browser is the built-in MCP server that drives Chromium in the agent's sandbox. Its tools have the names and
// arguments of Playwright's, which models and custom agents know, but it needs nothing installed except Chromium.
package browser

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

//go:embed launch.sh
var launchScript string

// callLimit ends a call before the MCP client gives up on it.
const callLimit = 50 * time.Second

var (
	errStuck      = errors.New("the page did not answer in time, so the browser was closed; navigate to start it again")
	errNoChromium = errors.New("this sandbox has no Chromium. If you have sudo, install it and call again. " +
		"On Debian: sudo apt-get update && sudo apt-get install -y chromium. " +
		"On Ubuntu: cd /tmp && npx -y playwright install --with-deps --only-shell chromium")
)

// Sandbox runs commands where the agent's own run.
type Sandbox interface {
	Start(ctx context.Context, command sandbox.Command, stderr io.Writer) (io.ReadWriteCloser, error)
	Run(ctx context.Context, command sandbox.Command, output io.Writer) (sandbox.Exit, error)
}

// IsOnPath reports whether this machine's own programs include Chromium.
func IsOnPath() bool {
	names := []string{
		"chromium",
		"chromium-headless-shell",
		"google-chrome",
		"google-chrome-stable",
		"chromium-browser",
	}
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := exec.LookPath(name)
		return err == nil
	})
}

// Browser is one Chromium, which starts at the first call of a tool. The caller must Close it.
type Browser struct {
	Sandbox Sandbox
	// Env adds to the sandbox's environment.
	Env []string

	// mu lets one call run at a time.
	mu       sync.Mutex
	devtools *devtools
	// tabs holds the open tabs, oldest first. The tools work on the last.
	tabs     []*tab
	activity *activity
	dialogs  *dialogs
	// width and height are the viewport's, if the agent has chosen them.
	width, height int
}

// Close ends Chromium, if it runs.
func (b *Browser) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop()
}

func (b *Browser) stop() {
	if b.devtools != nil {
		_ = b.devtools.pipe.Close()
		<-b.devtools.ended
	}
	b.devtools = nil
	b.tabs = nil
}

// use runs a tool on the current tab. It starts Chromium if that is not running. If a dialog opens meanwhile, that
// is the error.
func (b *Browser) use(ctx context.Context, endsDialog bool, run func(context.Context, *tab) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, callLimit, errStuck)
	defer cancel()
	if b.devtools == nil || b.devtools.hasEnded() {
		if err := b.start(ctx); err != nil {
			b.stop()
			return err
		}
	}
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	b.dialogs.watch(interrupt)
	var err error
	current := &tab{browser: b}
	if open := b.dialogs.oldest(); open == nil {
		current, err = b.currentTab(ctx)
	} else if !endsDialog {
		return errors.New("nothing was done. " + open.Error())
	}
	if err == nil {
		err = run(ctx, current)
	}
	if opened, ok := errors.AsType[*dialog](context.Cause(ctx)); ok {
		return opened
	}
	if errors.Is(err, errStuck) {
		b.stop()
	}
	return err
}

func (b *Browser) start(ctx context.Context) error {
	b.stop()
	var stderr bytes.Buffer // It is written when the process has ended.
	pipe, err := b.Sandbox.Start(ctx, sandbox.Command{Args: []string{"sh", "-c", launchScript}, Env: b.Env}, &stderr)
	if err != nil {
		return err
	}
	connection := newDevtools(pipe)
	seen := newActivity()
	b.devtools = connection
	b.activity = seen
	open := &dialogs{watched: map[string]bool{}}
	b.dialogs = open
	go connection.read(func(event message) {
		seen.note(event)
		open.note(connection, event)
	})
	err = connection.call(ctx, "", "Target.setAutoAttach", holdNewTabs, nil)
	if err == nil || !connection.hasEnded() {
		return err
	}
	if strings.Contains(err.Error(), "exit code 127") {
		return errNoChromium
	}
	return fmt.Errorf("%w\n%s", err, untrusted.Clip(stderr.String(), 2000))
}

// currentTab returns the newest open tab, so that the tools follow a link that opens another.
func (b *Browser) currentTab(ctx context.Context) (*tab, error) {
	var open struct {
		TargetInfos []struct{ TargetID, Type string }
	}
	if err := b.devtools.call(ctx, "", "Target.getTargets", nil, &open); err != nil {
		return nil, err
	}
	var ids []string
	for _, target := range open.TargetInfos {
		if target.Type == "page" {
			ids = append(ids, target.TargetID)
		}
	}
	if len(ids) == 0 {
		var created struct{ TargetID string }
		if err := b.devtools.call(ctx, "", "Target.createTarget", object{"url": "about:blank"}, &created); err != nil {
			return nil, err
		}
		ids = append(ids, created.TargetID)
	}
	b.tabs = slices.DeleteFunc(b.tabs, func(t *tab) bool { return !slices.Contains(ids, t.id) })
	for _, id := range ids {
		if slices.ContainsFunc(b.tabs, func(t *tab) bool { return t.id == id }) {
			continue
		}
		added := &tab{browser: b, id: id}
		err := added.attach(ctx)
		if added.session != "" { // A dialog may have interrupted the wait, but the commands have been sent.
			b.tabs = append(b.tabs, added)
		}
		if err != nil {
			return nil, err
		}
	}
	return b.tabs[len(b.tabs)-1], nil
}

// asText returns a JSON string's content, or any other value as JSON.
func asText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
