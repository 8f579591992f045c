package sdkserver

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/local"
	"github.com/handoff/handoff/internal/untrusted"
)

const maxSummary = 120

// summary is what a session's log says about it.
type summary struct {
	SessionID    string    `json:"sessionId"`
	StartTime    time.Time `json:"startTime"`
	ModifiedTime time.Time `json:"modifiedTime"`
	Summary      string    `json:"summary,omitempty"`
	IsRemote     bool      `json:"isRemote"`
	Context      location  `json:"context"`
	ClientName   string    `json:"clientName,omitempty"`

	model, agent string
	limits       limits
}

func (s *Server) pathOf(id string) string { return filepath.Join(s.StoreDir, id+".jsonl") }

func (s *Server) attachmentsOf(id string) local.Attachments {
	return local.Attachments(filepath.Join(s.StoreDir, "attachments", id))
}

func wholeLog(summary) bool       { return false }
func untilSummary(s summary) bool { return s.Summary != "" }

// readSummary reads a session's log until enough returns true or the log ends.
func (s *Server) readSummary(id string, enough func(summary) bool) (summary, error) {
	if !sessionID.MatchString(id) {
		return summary{}, notFound(id)
	}
	file, err := os.Open(s.pathOf(id))
	if errors.Is(err, fs.ErrNotExist) {
		err = notFound(id)
	}
	if err != nil {
		return summary{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return summary{}, err
	}
	found := summary{SessionID: id, ModifiedTime: info.ModTime().UTC()}
	for lines := json.NewDecoder(file); !enough(found); {
		var e event.Event
		if lines.Decode(&e) != nil {
			break // The end, or a line that is still being written.
		}
		found.take(e)
	}
	return found, nil
}

// take updates the summary with the next event of the log.
func (s *summary) take(e event.Event) {
	event.On(e, func(p sessionStart) {
		s.StartTime = p.StartTime
		s.Summary = p.Name
		s.ClientName = p.ClientName
		s.Context = p.Context
		s.model = p.SelectedModel
	})
	event.On(e, func(p sessionResume) {
		s.Context = p.Context
		s.model = p.SelectedModel
	})
	event.On(e, func(p limits) { s.limits = p })
	event.On(e, func(p modelChange) { s.model = p.NewModel })
	event.On(e, func(p event.SubagentSelected) { s.agent = p.AgentName })
	event.On(e, func(event.SubagentDeselected) { s.agent = "" })
	event.On(e, func(p event.UserMessage) { s.Summary = cmp.Or(s.Summary, untrusted.Line(p.Content, maxSummary)) })
}

// summaries returns the stored sessions, most recently changed first.
func (s *Server) summaries() ([]summary, error) {
	entries, err := os.ReadDir(s.StoreDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	all := []summary{}
	for _, entry := range entries {
		// Skip a file that cannot be read: it has just been deleted, or is not a session's log.
		if found, err := s.readSummary(strings.TrimSuffix(entry.Name(), ".jsonl"), untilSummary); err == nil {
			all = append(all, found)
		}
	}
	slices.SortFunc(all, func(a, b summary) int {
		return cmp.Or(b.ModifiedTime.Compare(a.ModifiedTime), b.StartTime.Compare(a.StartTime))
	})
	return all, nil
}

func (c *connection) list(params struct{ Filter json.RawMessage }) (any, error) {
	var filter struct{ Cwd string }
	if params.Filter != nil {
		if _, err := decodeFields(params.Filter, &filter); err != nil {
			return nil, err
		}
	}
	if resolved, err := filepath.EvalSymlinks(filter.Cwd); err == nil && filter.Cwd != "" {
		filter.Cwd = resolved
	}
	all, err := c.server.summaries()
	inOtherDir := func(s summary) bool { return filter.Cwd != "" && s.Context.Cwd != filter.Cwd }
	return object{"sessions": slices.DeleteFunc(all, inOtherDir)}, err
}

func (c *connection) metadata(target sessionRef) (any, error) {
	if found, err := c.server.readSummary(target.SessionID, untilSummary); err == nil {
		return object{"session": found}, nil
	}
	return object{}, nil
}

func (c *connection) lastID(struct{}) (any, error) {
	all, err := c.server.summaries()
	if len(all) == 0 {
		return object{}, err
	}
	return object{"sessionId": all[0].SessionID}, nil
}
