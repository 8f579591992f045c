package local

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
)

const logSuffix = ".jsonl"

// Journal stores a session's log as JSON lines, in a file named after the session. A lock limits the file
// to one process at a time.
type Journal struct {
	id string
	// show is called with each event in order, as the event is stored.
	show func(event.Event)

	mu   sync.Mutex
	file *os.File
	seq  int64
	err  error
}

// CreateJournal starts a session's file, which must not exist.
func CreateJournal(path string, show func(event.Event)) (*Journal, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("%w; set HANDOFF_DATA_DIR to a directory for the session's log", err)
	}
	return openJournal(path, os.O_CREATE|os.O_EXCL, show)
}

// ResumeJournal opens a session's file, and returns its events.
func ResumeJournal(path string, show func(event.Event)) (*Journal, []event.Event, error) {
	j, err := openJournal(path, 0, show)
	if err != nil {
		return nil, nil, err
	}
	history, whole, err := readEvents(j.file)
	if err != nil {
		j.Close()
		return nil, nil, fmt.Errorf("reading %s: %w", path, err)
	}
	if err := j.file.Truncate(whole); err != nil { // A crash can leave half a line.
		j.Close()
		return nil, nil, fmt.Errorf("removing an incomplete line from %s: %w", path, err)
	}
	j.seq = int64(len(history))
	return j, history, nil
}

// RemoveJournal deletes a session's file, unless a process has it open.
func RemoveJournal(path string) error {
	j, err := openJournal(path, 0, nil)
	if err != nil {
		return err
	}
	defer j.Close()
	return os.Remove(path)
}

func openJournal(path string, flags int, show func(event.Event)) (*Journal, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|flags, 0o600)
	if err != nil {
		return nil, err
	}
	j := &Journal{id: strings.TrimSuffix(filepath.Base(path), logSuffix), show: show, file: file}
	if errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		j.Close()
		return nil, fmt.Errorf("the session %s is running in another process", j.id)
	}
	return j, nil
}

// readEvents returns the events on complete lines, and the total length of those lines in bytes.
func readEvents(from io.Reader) (events []event.Event, whole int64, _ error) {
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return events, whole, nil
		}
		if err != nil {
			return nil, 0, err
		}
		var e event.Event
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, 0, fmt.Errorf("line %d: %w", len(events)+1, err)
		}
		events = append(events, e)
		whole += int64(len(line))
	}
}

// Close unlocks and closes the file. The unlock is explicit because a child process that is just starting may still
// share the file descriptor.
func (j *Journal) Close() {
	_ = syscall.Flock(int(j.file.Fd()), syscall.LOCK_UN)
	_ = j.file.Close()
}

// Record writes events immediately, so that a call is in the file before it runs.
func (j *Journal) Record(events ...event.Event) { j.Append(events...) }

// Append is like Record, but returns the last event with its sequence number and ID set.
func (j *Journal) Append(events ...event.Event) (last event.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, e := range events {
		j.seq++
		last = e.At(j.id, j.seq)
		if j.err == nil {
			j.err = encoder.Encode(last)
		}
		j.show(last)
	}
	if j.err == nil {
		_, j.err = j.file.Write(lines.Bytes())
	}
	return last
}

// Checkpoint only records the event. A journal takes no snapshot of the files.
func (j *Journal) Checkpoint(_ int, _ bool, end event.Event) { j.Record(end) }

// Flush returns an error if any event so far could not be written.
func (j *Journal) Flush(context.Context) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err != nil {
		return fault.Permanent("", "saving the session's log: %w", j.err)
	}
	return nil
}

// Transcript returns the path of the journal's file, for hooks to read.
func (j *Journal) Transcript(ctx context.Context) (string, error) { return j.file.Name(), j.Flush(ctx) }
