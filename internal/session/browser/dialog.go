package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/handoff/handoff/internal/untrusted"
)

// leavePrompt is the dialog that asks whether to leave a page. It is accepted, since the agent has asked to leave.
const leavePrompt = "beforeunload"

// holdNewTabs has each tab wait until its dialogs are watched. Chromium never reports one that opened before that.
var holdNewTabs = object{
	"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": []object{{"type": "page"}},
}

// dialog is an alert, a confirm or a prompt. Its page answers no command while it is open, so it is the error of any
// call that it interrupts.
type dialog struct {
	session       string
	Type, Message string
}

func (d *dialog) Error() string {
	return fmt.Sprintf(
		"The page waits on a dialog (%s): %q. Answer it with browser_handle_dialog, or use browser_close.",
		untrusted.Line(d.Type, 20),
		untrusted.Line(d.Message, maxLineRunes),
	)
}

// dialogs tracks the open dialogs of one Chromium.
type dialogs struct {
	// watched holds the IDs of tabs. Only the reader of events uses it.
	watched map[string]bool

	mu   sync.Mutex
	open []*dialog
	// interrupt ends the latest call of a tool.
	interrupt context.CancelCauseFunc
}

func (d *dialogs) note(connection *devtools, event message) {
	switch event.Method {
	case "Target.attachedToTarget":
		d.watchTab(connection, event)
	case "Page.javascriptDialogClosed":
		d.forget(event.SessionID)
	case "Page.javascriptDialogOpening":
		opened := &dialog{session: event.SessionID}
		_ = json.Unmarshal(event.Params, opened) // A dialog without its text must still be answered.
		if opened.Type == leavePrompt {
			connection.send(opened.session, "Page.handleJavaScriptDialog", object{"accept": true})
			return
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		d.open = append(d.open, opened)
		if d.interrupt != nil {
			d.interrupt(opened)
		}
	}
}

// watchTab enables dialog events in a tab's first session only, since each session would report the same dialog.
func (d *dialogs) watchTab(connection *devtools, event message) {
	var attached struct {
		SessionID  string
		TargetInfo struct{ TargetID string }
	}
	_ = json.Unmarshal(event.Params, &attached) // Chromium refuses the commands without a session.
	if !d.watched[attached.TargetInfo.TargetID] {
		d.watched[attached.TargetInfo.TargetID] = true
		connection.send(attached.SessionID, "Page.enable", nil)
	}
	connection.send(attached.SessionID, "Runtime.runIfWaitingForDebugger", nil)
}

func (d *dialogs) forget(session string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open = slices.DeleteFunc(d.open, func(open *dialog) bool { return open.session == session })
}

// watch has the next dialog interrupt a call.
func (d *dialogs) watch(interrupt context.CancelCauseFunc) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.interrupt = interrupt
}

// oldest returns nil if no dialog is open.
func (d *dialogs) oldest() *dialog {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.open) == 0 {
		return nil
	}
	return d.open[0]
}

func (t *tab) handleDialog(ctx context.Context, in arguments) error {
	dialogs := t.browser.dialogs
	open := dialogs.oldest()
	if open == nil {
		return errors.New("no dialog is open")
	}
	dialogs.forget(open.session)
	answer := object{"accept": in.Accept, "promptText": in.PromptText}
	err := t.browser.devtools.call(ctx, open.session, "Page.handleJavaScriptDialog", answer, nil)
	if next := dialogs.oldest(); next != nil {
		return next
	}
	return err
}
