package local

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/event"
)

// sessionLog is the agent.Log of `handoff run`. Its inbox has a single message, the prompt.
type sessionLog struct {
	*Journal
	out   *output
	inbox string
	// files came with the prompt, and go into attachments.
	files       []attachment.File
	attachments Attachments
}

// sessionsDir returns the directory that stores this working directory's sessions. A session cannot be resumed in
// another working directory.
func (o Options) sessionsDir() string {
	name := sha256.Sum256([]byte(o.Dir))
	return filepath.Join(o.DataDir, "sessions", fmt.Sprintf("%x", name[:8]))
}

// findSession returns the file of the session to resume, or "" for a new one.
func (o Options) findSession() (string, error) {
	if o.Resume == "" && !o.Continue {
		return "", nil
	}
	entries, _ := os.ReadDir(o.sessionsDir()) // A missing directory means that there are no sessions.
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !strings.HasPrefix(e.Name(), o.Resume) })
	switch {
	case len(entries) == 0 && o.Resume == "":
		return "", fmt.Errorf("there is no session to continue in %s", o.Dir)
	case len(entries) == 0:
		return "", fmt.Errorf("no session in %s has the ID %q; a session resumes only in the directory where it began",
			o.Dir, o.Resume)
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
	journal, err := CreateJournal(filepath.Join(dir, uuid.NewString()+logSuffix), out.show)
	if err != nil {
		return nil, err
	}
	journal.Record(event.New(event.SessionStart{SessionID: journal.id, Version: event.Version, Producer: "handoff"}))
	return &sessionLog{Journal: journal, out: out}, nil
}

func resumeLog(path string, out *output) (*sessionLog, []event.Event, error) {
	journal, history, err := ResumeJournal(path, out.show)
	if err != nil {
		return nil, nil, err
	}
	return &sessionLog{Journal: journal, out: out}, history, nil
}

func (l *sessionLog) Stream(e event.Event) { l.out.show(e) }

func (l *sessionLog) Inbox(ctx context.Context) ([]event.Event, error) {
	if l.inbox == "" {
		return nil, nil
	}
	attached, notice, err := l.attachments.Add(ctx, l.files)
	if err != nil {
		return nil, err
	}
	messages := []event.Event{event.New(event.UserMessage{Content: l.out.mask(l.inbox), Attachments: attached})}
	if len(attached) > 0 {
		messages = append(messages, event.New(notice))
	}
	l.inbox = ""
	l.files = nil
	l.Record(messages...)
	return messages, nil
}
