package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/lazyregexp"
)

const (
	defaultWidth, defaultHeight = 1280, 720
	maxViewportSide             = 4000
	pollInterval                = 50 * time.Millisecond
	// loadLimit and requestLimit bound the waits for a page to load and for its requests, since some never end.
	loadLimit    = 15 * time.Second
	requestLimit = 3 * time.Second
	waitLimit    = 30 * time.Second
)

// tab is one page of the browser.
type tab struct {
	browser     *Browser
	id, session string
}

func (t *tab) call(ctx context.Context, method string, params object, result any) error {
	return t.browser.devtools.call(ctx, t.session, method, params, result)
}

func (t *tab) attach(ctx context.Context) error {
	var attached struct{ SessionID string }
	if err := t.call(ctx, "Target.attachToTarget", object{"targetId": t.id, "flatten": true}, &attached); err != nil {
		return err
	}
	t.session = attached.SessionID
	// With a cache, the page would not show the agent's latest edit.
	return errors.Join(
		t.call(ctx, "Runtime.enable", nil, nil),
		t.call(ctx, "Network.enable", nil, nil),
		t.call(ctx, "Network.setCacheDisabled", object{"cacheDisabled": true}, nil),
		t.call(ctx, "Network.setBypassServiceWorker", object{"bypass": true}, nil),
		t.call(ctx, "Emulation.setFocusEmulationEnabled", object{"enabled": true}, nil),
		t.applyViewport(ctx),
	)
}

func (t *tab) applyViewport(ctx context.Context) error {
	return t.call(ctx, "Emulation.setDeviceMetricsOverride", object{
		"width":             cmp.Or(t.browser.width, defaultWidth),
		"height":            cmp.Or(t.browser.height, defaultHeight),
		"deviceScaleFactor": 1,
		"mobile":            false,
	}, nil)
}

func (t *tab) resize(ctx context.Context, in arguments) error {
	if min(in.Width, in.Height) < 1 || max(in.Width, in.Height) > maxViewportSide {
		return fmt.Errorf("width and height must be from 1 to %d", maxViewportSide)
	}
	t.browser.width = in.Width
	t.browser.height = in.Height
	return t.applyViewport(ctx)
}

func (t *tab) navigate(ctx context.Context, in arguments) error {
	address := in.URL
	if strings.HasPrefix(address, "localhost") || strings.HasPrefix(address, "127.") {
		address = "http://" + address
	}
	// A file: URL would get round the rules about which files the agent may read.
	parsed, err := url.Parse(address)
	if err != nil || !slices.Contains([]string{"http", "https", "data"}, parsed.Scheme) && address != "about:blank" {
		return errors.New("give an http URL; to see a file, serve its directory on localhost")
	}
	t.browser.activity.reset()
	var result struct{ ErrorText, LoaderID string }
	if err := t.call(ctx, "Page.navigate", object{"url": address}, &result); err != nil {
		return err
	}
	if result.ErrorText != "" && result.ErrorText != "net::ERR_HTTP_RESPONSE_CODE_FAILURE" {
		return fmt.Errorf("%s; the browser reaches only what you serve on localhost", result.ErrorText)
	}
	if result.LoaderID == "" { // Only the fragment changed, so the page is still the one from before any edit.
		return t.call(ctx, "Page.reload", nil, nil)
	}
	return nil
}

func (t *tab) goBack(ctx context.Context, _ arguments) error {
	var history struct {
		CurrentIndex int
		Entries      []struct{ ID int }
	}
	if err := t.call(ctx, "Page.getNavigationHistory", nil, &history); err != nil {
		return err
	}
	if history.CurrentIndex < 1 || history.CurrentIndex > len(history.Entries) {
		return errors.New("this tab has no earlier page")
	}
	return t.call(
		ctx,
		"Page.navigateToHistoryEntry",
		object{"entryId": history.Entries[history.CurrentIndex-1].ID},
		nil,
	)
}

// poll reports whether the condition came true within the limit.
func poll(ctx context.Context, limit time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(limit); ctx.Err() == nil && time.Now().Before(deadline); {
		time.Sleep(pollInterval)
		if condition() {
			return true
		}
	}
	return false
}

// isTrue evaluates an expression. It is false while the page is being replaced.
func (t *tab) isTrue(ctx context.Context, expression string) bool {
	value, err := t.script(ctx, "Runtime.evaluate", object{"expression": expression})
	return err == nil && value.String() == "true"
}

func (t *tab) awaitLoad(ctx context.Context) {
	poll(ctx, loadLimit, func() bool { return t.isTrue(ctx, `document.readyState == "complete"`) })
}

func (t *tab) waitFor(ctx context.Context, in arguments) error {
	text := cmp.Or(in.Text, in.TextGone)
	limit := min(time.Duration(in.Time*float64(time.Second)), waitLimit)
	if text == "" {
		poll(ctx, limit, func() bool { return false })
		return nil
	}
	quoted, _ := json.Marshal(text)
	expression := fmt.Sprintf("document.body.innerText.includes(%s) == %t", quoted, in.Text != "")
	if !poll(ctx, cmp.Or(limit, waitLimit/3), func() bool { return t.isTrue(ctx, expression) }) {
		return errors.New("that did not happen in time")
	}
	return nil
}

// script runs Runtime.evaluate or Runtime.callFunctionOn, and returns what the script throws as an error.
func (t *tab) script(ctx context.Context, method string, params object) (remoteValue, error) {
	var answer struct {
		Result           remoteValue
		ExceptionDetails *exception
	}
	err := t.call(ctx, method, params, &answer)
	if answer.ExceptionDetails != nil {
		return remoteValue{}, answer.ExceptionDetails
	}
	return answer.Result, err
}

// callOn calls a JavaScript function with an element and an argument, and returns its result by value.
func (t *tab) callOn(ctx context.Context, element, function string, argument any) (remoteValue, error) {
	return t.script(ctx, "Runtime.callFunctionOn", object{
		"objectId":            element,
		"functionDeclaration": "function (argument) { return (" + function + "\n)(this, argument) }",
		"arguments":           []object{{"value": argument}},
		"returnByValue":       true,
		"awaitPromise":        true,
	})
}

var refPattern = lazyregexp.New(`^e\d+$`)

// find returns the object ID of the element that a snapshot's ref or a CSS selector names.
func (t *tab) find(ctx context.Context, target string) (string, error) {
	if target == "" {
		return "", errors.New("argument target is required")
	}
	if refPattern.MatchString(target) {
		node, _ := strconv.Atoi(target[1:])
		var resolved struct{ Object remoteValue }
		if err := t.call(ctx, "DOM.resolveNode", object{"backendNodeId": node}, &resolved); err != nil {
			return "", fmt.Errorf("%s is not on the page; take a new snapshot (%w)", target, err)
		}
		return resolved.Object.ObjectID, nil
	}
	quoted, _ := json.Marshal(target)
	found, err := t.script(
		ctx,
		"Runtime.evaluate",
		object{"expression": "document.querySelector(" + string(quoted) + ")"},
	)
	if err == nil && found.ObjectID == "" {
		err = fmt.Errorf("nothing matches %s; give a ref from the snapshot, or a CSS selector", quoted)
	}
	return found.ObjectID, err
}

func (t *tab) evaluate(ctx context.Context, in arguments) (string, error) {
	element, err := t.find(ctx, cmp.Or(in.target(), ":root"))
	if err != nil {
		return "", err
	}
	source := strings.TrimRight(in.Function, "; \n")
	// Models also send a bare expression.
	function := "element => (given => typeof given == 'function' ? given(element) : given)(" + source + "\n)"
	value, err := t.callOn(ctx, element, function, nil)
	return cmp.Or(string(value.Value), value.String()), err
}
