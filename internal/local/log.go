package local

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
)

const logSuffix = ".jsonl"

// sessionLog keeps a session as lines of JSON, and shows each event as it comes.
type sessionLog struct {
	id    string
	out   *output
	inbox string

	mu   sync.Mutex
	file *os.File
	seq  int64
	err  error
}

// sessionsDir holds the sessions of one working directory: they mean nothing in another.
func (o Options) sessionsDir() string {
	name := sha256.Sum256([]byte(o.Dir))
	return filepath.Join(o.DataDir, "sessions", fmt.Sprintf("%x", name[:8]))
}

// findSession returns the file of the session to resume, or "" for a new one.
func (o Options) findSession() (string, error) {
	if o.Resume == "" && !o.Continue {
		return "", nil
	}
	entries, _ := os.ReadDir(o.sessionsDir()) // Without the directory there is no session either.
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !strings.HasPrefix(e.Name(), o.Resume) })
	switch {
	case len(entries) == 0 && o.Resume == "":
		return "", fmt.Errorf("there is no session to continue in %s", o.Dir)
	case len(entries) == 0:
		return "", fmt.Errorf("no session in %s has the ID %q; a session resumes only in the directory where it began", o.Dir, o.Resume)
	case len(entries) > 1 && o.Resume != "":
		return "", fmt.Errorf("%d sessions have an ID that starts with %q", len(entries), o.Resume)
	}
	newest := slices.MaxFunc(entries, func(a, b os.DirEntry) int { return modified(a).Compare(modified(b)) })
	return filepath.Join(o.sessionsDir(), newest.Name()), nil
}

func modified(entry os.DirEntry) time.Time {
	if info, err := entry.Info(); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

func createLog(dir string, out *output) (*sessionLog, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; set HANDOFF_DATA_DIR to a directory for the session's log", err)
	}
	l, err := openLog(filepath.Join(dir, uuid.NewString()+logSuffix), os.O_CREATE|os.O_EXCL, out)
	if err == nil {
		l.Record(event.New(event.SessionStart{SessionID: l.id, Version: event.Version, Producer: "handoff"}))
	}
	return l, err
}

func resumeLog(path string, out *output) (*sessionLog, []event.Event, error) {
	l, err := openLog(path, 0, out)
	if err != nil {
		return nil, nil, err
	}
	history, whole, err := readEvents(l.file)
	if err == nil {
		err = l.file.Truncate(whole) // A crash can leave half a line.
	}
	if err != nil {
		l.close()
		return nil, nil, fmt.Errorf("reading %s: %w", path, err)
	}
	l.seq = int64(len(history))
	return l, history, nil
}

func openLog(path string, flags int, out *output) (*sessionLog, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|flags, 0o600)
	if err != nil {
		return nil, err
	}
	l := &sessionLog{id: strings.TrimSuffix(filepath.Base(path), logSuffix), out: out, file: file}
	if errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		l.close()
		return nil, fmt.Errorf("the session %s is running in another process", l.id)
	}
	return l, nil
}

// readEvents returns the events on whole lines, and the length of those lines.
func readEvents(from io.Reader) (events []event.Event, whole int64, _ error) {
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return events, whole, nil
		}
		var e event.Event
		if err == nil {
			err = json.Unmarshal(line, &e)
		}
		if err != nil {
			return nil, 0, fmt.Errorf("line %d: %w", len(events)+1, err)
		}
		events, whole = append(events, e), whole+int64(len(line))
	}
}

func (l *sessionLog) close() { _ = l.file.Close() }

// Record writes at once, so that a call is on file before it runs.
func (l *sessionLog) Record(events ...event.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, e := range events {
		l.seq++
		e = e.At(l.id, l.seq)
		l.err = cmp.Or(l.err, encoder.Encode(e))
		l.out.show(e)
	}
	if l.err == nil {
		_, l.err = l.file.Write(lines.Bytes())
	}
}

func (l *sessionLog) Checkpoint(_ int, _ bool, end event.Event) { l.Record(end) }

func (l *sessionLog) Flush(context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return fault.Permanent("", "saving the session's log: %w", l.err)
	}
	return nil
}

func (l *sessionLog) Stream(e event.Event) { l.out.show(e) }

func (l *sessionLog) Inbox(context.Context) (messages []event.Event, _ error) {
	if l.inbox != "" {
		messages, l.inbox = []event.Event{event.New(event.UserMessage{Content: l.out.mask(l.inbox)})}, ""
		l.Record(messages...)
	}
	return messages, nil
}
