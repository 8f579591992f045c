package tool

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// The tail is the larger part because a failure is usually reported last.
	headBytes     = 8 << 10
	tailBytes     = 16 << 10
	maxSavedBytes = 16 << 20
	// maxLiveBytes bounds what one call streams.
	maxLiveBytes = 256 << 10
)

// output keeps a command's output in bounded memory, for the model, for people watching, and on disk.
type output struct {
	mu sync.Mutex

	// head and tail are the two ends of the unread bytes.
	head, tail []byte
	unread     int

	// live is the output that has not been streamed yet.
	live []byte

	// early holds the output until it is long enough to be worth a file in dir.
	early []byte
	dir   string
	file  *os.File
	saved int
	total int
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.live = append(o.live, p[:max(0, min(len(p), maxLiveBytes-o.unread))]...)
	toHead := min(len(p), headBytes-len(o.head))
	o.head = append(o.head, p[:toHead]...)
	o.tail = append(o.tail, p[toHead:]...)
	if extra := len(o.tail) - tailBytes; extra > 0 {
		o.tail = o.tail[:copy(o.tail, o.tail[extra:])]
	}
	o.unread += len(p)
	o.total += len(p)
	o.save(p)
	return len(p), nil
}

// save never fails the command: the notice in takeUnread says how much was saved.
func (o *output) save(p []byte) {
	if o.dir == "" {
		return
	}
	if o.file == nil {
		o.early = append(o.early, p...)
		if o.total <= headBytes+tailBytes {
			return
		}
		p = o.early
		o.early = nil
		var err error
		o.file, err = os.CreateTemp(o.dir, "output-*.log")
		if err != nil {
			o.dir = ""
			return
		}
	}
	n, err := o.file.Write(p[:min(len(p), maxSavedBytes-o.saved)])
	o.saved += n
	if err != nil || o.saved == maxSavedBytes {
		o.dir = ""
	}
}

func (o *output) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.file != nil {
		o.file.Close()
	}
}

// takeLive returns the next piece to stream. It holds back an incomplete UTF-8 character for the next call.
func (o *output) takeLive() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	text := string(o.live)
	whole := wholeRunes(text)
	o.live = []byte(text[whole:])
	return readable(text[:whole])
}

// takeUnread returns the output since the last call, shortened in the middle, as whole lines.
func (o *output) takeUnread() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	head := string(o.head)
	tail := string(o.tail)
	if len(head)+len(tail) < o.unread {
		// Cut at line ends where one is near.
		if i := strings.LastIndexByte(head, '\n'); i >= len(head)-maxLineBytes {
			head = head[:i]
		}
		if i := strings.IndexByte(tail, '\n'); i < maxLineBytes {
			tail = tail[i+1:]
		}
		head = head[:wholeRunes(head)]
		tail = lastBytes(tail, len(tail))
		head += fmt.Sprintf("\n[%d bytes left out.%s]\n", o.unread-len(head)-len(tail), o.whereSaved())
	}
	o.head = nil
	o.tail = nil
	o.live = nil
	o.unread = 0
	text := readable(head + tail)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text
}

func (o *output) whereSaved() string {
	switch o.saved {
	case 0:
		return ""
	case o.total:
		return " The whole output is in " + o.file.Name() + " for grep or view."
	}
	return fmt.Sprintf(" The first %d bytes of the output are in %s for grep or view.", o.saved, o.file.Name())
}

func readable(text string) string { return untrusted.WithoutANSI(validText(text)) }
