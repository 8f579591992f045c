// Package event defines the log that a session is rebuilt from, in the Copilot SDK's envelope.
// Stored events must stay readable: add types and optional fields, never change existing ones.
package event

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"
)

// Version is the log's format, recorded in its first event.
const Version = 1

// Event is one entry of a log.
type Event struct {
	ID string `json:"id"`
	// ParentID is the previous stored event, and null for the first.
	ParentID *string `json:"parentId"`
	// Seq counts stored events from 1. Ephemeral events have none.
	Seq       int64     `json:"seq,omitempty"`
	Timestamp time.Time `json:"timestamp"`
	// AgentID is set on a sub-agent's events. A nested sub-agent's ID starts with its caller's ID and a slash.
	AgentID string `json:"agentId,omitempty"`
	// Ephemeral events are streamed to whoever is watching, and never stored.
	Ephemeral bool            `json:"ephemeral,omitempty"`
	Type      string          `json:"type"`
	Data      json.RawMessage `json:"data"`
}

// Payload is the data of one type of event.
type Payload interface{ EventType() string }

// New wraps a payload. The log that stores the event later assigns its sequence number and ID, by calling At.
func New(p Payload) Event {
	data, err := json.Marshal(p)
	if err != nil {
		panic(fmt.Sprintf("encoding a %s event: %v", p.EventType(), err)) // Payloads hold only valid JSON.
	}
	return Event{Timestamp: time.Now().UTC(), Type: p.EventType(), Data: data}
}

// NewEphemeral wraps a payload that is only streamed.
func NewEphemeral(p Payload) Event {
	e := New(p)
	e.ID = uuid.NewString()
	e.Ephemeral = true
	return e
}

// At returns the event as entry seq of a session's log. IDs are computed from the session and seq, so they
// need not be stored.
func (e Event) At(sessionID string, seq int64) Event {
	e.Seq = seq
	e.ID = idAt(sessionID, seq)
	e.ParentID = nil
	if seq > 1 {
		e.ParentID = new(idAt(sessionID, seq-1))
	}
	return e
}

func idAt(sessionID string, seq int64) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte(sessionID+"/"+strconv.FormatInt(seq, 10))).String()
}

// As returns the event's payload if it is of type P.
func As[P Payload](e Event) (P, bool) {
	if !Is[P](e) {
		var none P
		return none, false
	}
	p := new(P) // Allocated after the type check, because most events fail that check.
	ok := json.Unmarshal(e.Data, p) == nil
	return *p, ok
}

// On calls handle with the event's payload if the payload is of type P.
func On[P Payload](e Event, handle func(P)) {
	if payload, ok := As[P](e); ok {
		handle(payload)
	}
}

// Is reports whether the event's payload is of type P, without decoding it.
func Is[P Payload](e Event) bool {
	var p P
	return e.Type == p.EventType()
}
