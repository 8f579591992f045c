package sdkserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/local"
)

func (c *connection) create(raw json.RawMessage) (any, error) {
	wanted, err := parseSettings(raw)
	if err != nil {
		return nil, err
	}
	wanted.SessionID = cmp.Or(wanted.SessionID, uuid.NewString())
	s, err := c.newSession(wanted, "new")
	if err != nil {
		return nil, err
	}
	err = s.start(func(path string, show func(event.Event)) (*local.Journal, []event.Event, error) {
		journal, err := local.CreateJournal(path, show)
		return journal, nil, err
	})
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("the session %s already exists; resume it, or delete it first", s.id)
	}
	if err != nil {
		return nil, err
	}
	s.log.record(sessionStart{
		SessionStart:   event.SessionStart{SessionID: s.id, Version: event.Version, Producer: "handoff"},
		CopilotVersion: c.server.Version,
		StartTime:      time.Now().UTC(),
		opening:        s.opening(),
		Name:           wanted.Name,
		ClientName:     wanted.ClientName,
	})
	s.recordLimits(limits{})
	c.announce("session.created", s.id)
	return s.opened()
}

func (c *connection) resume(raw json.RawMessage) (any, error) {
	wanted, err := parseSettings(raw)
	if err != nil {
		return nil, err
	}
	past, err := c.server.readSummary(wanted.SessionID, wholeLog)
	if err != nil {
		return nil, err
	}
	wanted.WorkingDirectory = cmp.Or(wanted.WorkingDirectory, past.Context.Cwd)
	wanted.Model = cmp.Or(wanted.Model, past.model)
	withoutServers, err := wanted.inheritLimits(past.limits)
	if err != nil {
		return nil, err
	}
	// If the session's agent no longer exists, resuming fails. Falling back to the default agent could
	// grant more tools.
	wanted.options.Agent = cmp.Or(wanted.options.Agent, past.agent)
	s, err := c.newSession(wanted, "resume")
	if err != nil && past.agent != "" && wanted.options.Agent == past.agent {
		err = fmt.Errorf("resuming with the session's agent, %s: %w", past.agent, err)
	}
	if err != nil {
		return nil, err
	}
	if old := c.server.find(s.id); old != nil {
		if !old.closeInboxIfIdle() {
			s.repo.Close()
			return nil, fmt.Errorf("the session %s is at work; wait until it is idle, or abort it", s.id)
		}
		old.release()
	}
	if err := s.start(local.ResumeJournal); err != nil {
		return nil, err
	}
	s.log.closeOpenTurns()
	if !wanted.DisableResume {
		s.log.record(sessionResume{ResumeTime: time.Now().UTC(), EventCount: len(s.log.events()), opening: s.opening()})
	}
	s.recordLimits(past.limits)
	if len(withoutServers) > 0 {
		s.warn("configuration",
			"MCP servers are not stored. Give customAgents again for those of "+strings.Join(withoutServers, ", ")+".")
	}
	return s.opened()
}

func (s *session) opening() opening {
	return opening{SelectedModel: s.config.Models[0].Name, Context: location{Cwd: s.dir}}
}

// opened finishes opening a session, and returns the response to the create or resume request.
func (s *session) opened() (any, error) {
	s.warnOfIgnoredSettings()
	s.recordAgent()
	if err := s.log.Flush(context.Background()); err != nil {
		s.release()
		return nil, err
	}
	answer := object{"sessionId": s.id, "capabilities": object{}}
	if mode := s.settings.PermissionMode; mode != "" {
		answer["permissionModeResult"] = object{"success": true, "mode": mode}
	}
	return answer, nil
}

func (c *connection) announce(change, id string) {
	c.notify("session.lifecycle", object{"type": change, "sessionId": id})
}

// detach closes a session. It also succeeds if the session is already closed, or if another client has
// resumed it since.
func (c *connection) detach(target sessionRef) (any, error) {
	s := c.server.find(target.SessionID)
	return deferredResult(func() (any, error) {
		if s != nil && s.client == c {
			s.close()
		}
		return object{"success": true}, nil
	}), nil
}

func (c *connection) delete(target sessionRef) (any, error) {
	id := target.SessionID
	if !sessionID.MatchString(id) {
		return nil, notFound(id)
	}
	return deferredResult(func() (any, error) {
		if s := c.server.find(id); s != nil {
			s.close()
		}
		err := local.RemoveJournal(c.server.pathOf(id))
		if errors.Is(err, os.ErrNotExist) {
			return nil, notFound(id)
		}
		if err == nil {
			err = os.RemoveAll(string(c.server.attachmentsOf(id)))
		}
		if err != nil {
			return nil, err
		}
		c.announce("session.deleted", id)
		return object{"success": true}, nil
	}), nil
}
