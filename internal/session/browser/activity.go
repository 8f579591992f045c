package browser

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxLines     = 200
	maxLineRunes = 1000
	// quietTime is how long a page must make no request to count as settled.
	quietTime = 250 * time.Millisecond
)

// activity is what the pages have done since the last navigation by a tool.
type activity struct {
	mu                sync.Mutex
	console, requests []string
	// news holds the errors and dialogs that the agent has not been told of.
	news []string
	// pending maps the IDs of unfinished requests to their method and URL.
	pending    map[string]string
	lastChange time.Time
}

func newActivity() *activity { return &activity{pending: map[string]string{}} }

// remoteValue is a JavaScript value in the page.
type remoteValue struct {
	ObjectID, Description, Type string
	Value                       json.RawMessage
}

func (v remoteValue) String() string { return cmp.Or(asText(v.Value), v.Description, v.Type) }

// exception is what a script threw.
type exception struct {
	Text      string
	Exception remoteValue
}

func (e *exception) Error() string { return cmp.Or(e.Exception.String(), e.Text) }

func keepLine(lines *[]string, line string) {
	*lines = append((*lines)[max(0, len(*lines)+1-maxLines):], untrusted.Line(line, maxLineRunes))
}

func (a *activity) note(event message) {
	var p struct {
		Type, RequestID, ErrorText string
		Canceled                   bool
		Args                       []remoteValue
		ExceptionDetails           exception
		Request                    struct{ Method, URL string }
		Response                   struct{ Status int }
	}
	_ = json.Unmarshal(event.Params, &p) // Other events use some of these names for other types.
	a.mu.Lock()
	defer a.mu.Unlock()
	switch event.Method {
	case "Runtime.consoleAPICalled":
		a.log(p.Type, strings.Trim(fmt.Sprint(p.Args), "[]"))
	case "Runtime.exceptionThrown":
		a.log("error", p.ExceptionDetails.Error())
	case "Page.javascriptDialogOpening":
		if p.Type == leavePrompt {
			keepLine(&a.news, "The page asked whether to leave it, and that was accepted.")
		}
	case "Network.requestWillBeSent":
		if len(a.pending) < maxLines && !strings.HasPrefix(p.Request.URL, "data:") {
			a.pending[p.RequestID] = untrusted.Line(p.Request.Method+" "+p.Request.URL, maxLineRunes)
			a.lastChange = time.Now()
		}
	case "Network.responseReceived":
		a.finish(p.RequestID, fmt.Sprint(p.Response.Status), p.Response.Status >= 400)
	case "Network.loadingFailed":
		a.finish(p.RequestID, p.ErrorText, !p.Canceled)
	}
}

func (a *activity) log(level, text string) {
	keepLine(&a.console, "["+level+"] "+text)
	if level == "error" {
		keepLine(&a.news, "[error] "+text)
	}
}

func (a *activity) finish(id, outcome string, failed bool) {
	request, isPending := a.pending[id]
	if !isPending {
		return
	}
	delete(a.pending, id)
	a.lastChange = time.Now()
	keepLine(&a.requests, request+" => "+outcome)
	if failed && !strings.HasSuffix(request, "/favicon.ico") {
		keepLine(&a.news, request+" => "+outcome)
	}
}

func (a *activity) reset() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.console, a.requests, a.news = nil, nil, nil
	clear(a.pending)
}

// touch starts the quiet time anew, since an action's requests begin a moment after it.
func (a *activity) touch() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastChange = time.Now()
}

func (a *activity) isQuiet() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.pending) == 0 && time.Since(a.lastChange) > quietTime
}

// list returns one of the activity's lists as text.
func (a *activity) list(lines *[]string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return cmp.Or(strings.Join(*lines, "\n"), "None.")
}

// takeNews returns the first few items of news, and forgets them all.
func (a *activity) takeNews() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	news := a.news
	a.news = nil
	return news[:min(len(news), 10)]
}
