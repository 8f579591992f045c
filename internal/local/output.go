package local

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/untrusted"
)

// output prints everything that a run shows. Standard output gets only the answer, or the JSON lines. A reply is
// printed only once it is complete, so a stream that is cut and retried prints nothing twice.
type output struct {
	stdout, stderr io.Writer
	silent, json   bool
	inActions      bool
	mask           func(string) string
	sessionID      string
	started        time.Time

	mu    sync.Mutex
	usage usage
}

func newOutput(o Options, secrets ...string) *output {
	return &output{
		stdout: o.Stdout, stderr: o.Stderr, silent: o.Silent, json: o.JSON, mask: secret.Masker(secrets...),
		inActions: runsInActions(), started: time.Now(),
		usage: usage{CodeChanges: &codeChanges{FilesModified: []string{}}},
	}
}

// Printable removes terminal control sequences from text, and disables any GitHub Actions commands in it.
func Printable(text string) string {
	text = untrusted.ForTerminal(text)
	if runsInActions() {
		return withoutWorkflowCommands(text)
	}
	return text
}

// PrintableJSON is Printable for compact JSON. It escapes characters instead of removing them, so the
// JSON's value is unchanged.
func PrintableJSON(encoded string) string {
	var line strings.Builder
	line.Grow(len(encoded))
	for _, r := range encoded {
		if r > '~' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(&line, `\u%04x`, r)
		} else {
			line.WriteRune(r)
		}
	}
	return strings.ReplaceAll(line.String(), "##[", `#\u0023[`)
}

func runsInActions() bool { return os.Getenv("GITHUB_ACTIONS") == "true" }

func (o *output) print(to io.Writer, text string) { fmt.Fprintln(to, Printable(o.mask(text))) }

func (o *output) printJSON(value any) {
	line, _ := json.Marshal(value) // Events and results always encode.
	fmt.Fprintln(o.stdout, PrintableJSON(o.mask(string(line))))
}

func (o *output) warn(text string) {
	if o.inActions {
		o.annotate("warning", "Handoff", text)
	} else {
		o.print(o.stderr, "handoff: warning: "+text)
	}
}

func (o *output) show(e event.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.usage.count(e)
	if o.json {
		o.printJSON(e)
		return
	}
	// Even a silent run says what went wrong.
	for _, warning := range Warnings(e) {
		o.warn(warning)
	}
	if o.silent {
		return
	}
	if text := Progress(e); text != "" {
		o.print(o.stderr, text)
	}
}

func (o *output) setCodeChanges(changes *codeChanges) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.usage.CodeChanges = changes
}

// finish reports the result, and returns its exit code.
func (o *output) finish(result Result) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.usage.SessionDurationMs = time.Since(o.started).Milliseconds()
	if o.json {
		o.printJSON(map[string]any{
			"type": "result", "timestamp": time.Now().UTC(), "sessionId": o.sessionID, "exitCode": result.code,
			"outcome": result.label, "message": result.message, "answer": result.answer, "usage": o.usage.forJSON(),
		})
	} else if result.answer != "" {
		o.print(o.stdout, result.answer)
	}
	if !o.silent && !o.json && o.sessionID != "" {
		o.print(o.stderr, fmt.Sprintf("\n%s. Resume with: handoff run --resume %s", o.usage, o.sessionID))
	}
	if o.inActions {
		o.reportToActions(result)
	} else if result.code == Usage {
		o.print(o.stderr, "handoff: "+result.message)
	} else if result.code != Done {
		o.print(o.stderr, "handoff: "+result.label+": "+result.message)
	}
	return result.code
}
