package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/event"
)

type eventRow struct {
	TaskID string
	Seq    int64
	Agent  string
	Type   string
	At     int64
	Data   string
}

func (eventRow) TableName() string { return "events" }

func (r eventRow) event() event.Event {
	e := event.Event{
		Timestamp: time.UnixMilli(r.At).UTC(),
		AgentID:   r.Agent,
		Type:      r.Type,
		Data:      json.RawMessage(r.Data),
	}
	return e.At(r.TaskID, r.Seq)
}

// appendEvents numbers the events and stores them. It holds the task's row lock, so a reader never sees a gap.
func (tx *transaction) appendEvents(taskID string, events []event.Event) ([]event.Event, error) {
	if len(events) == 0 {
		return nil, nil
	}
	var last int64
	err := tx.Raw("UPDATE tasks SET last_seq = last_seq + ? WHERE id = ? RETURNING last_seq", len(events), taskID).
		Scan(&last).
		Error
	if err != nil {
		return nil, fmt.Errorf("numbering events of task %s: %w", taskID, err)
	}
	rows := make([]eventRow, len(events))
	stored := make([]event.Event, len(events))
	for i, e := range events {
		seq := last - int64(len(events)-1-i)
		rows[i] = eventRow{
			TaskID: taskID,
			Seq:    seq,
			Agent:  e.AgentID,
			Type:   e.Type,
			At:     e.Timestamp.UnixMilli(),
			Data:   strings.ToValidUTF8(string(e.Data), "\uFFFD"),
		}
		stored[i] = rows[i].event()
	}
	tx.topics = append(tx.topics, taskID)
	return stored, tx.Create(rows).Error
}

// Events returns a task's events that come after a sequence number, at most limit of them; -1 means all.
func (s *Store) Events(ctx context.Context, taskID string, after int64, limit int) ([]event.Event, error) {
	return eventsOf(s.read(ctx).Where("seq > ?", after).Limit(limit), taskID)
}

// MainEvents returns the task's events of the given types, leaving out those of sub-agents.
func (s *Store) MainEvents(ctx context.Context, taskID string, types ...string) ([]event.Event, error) {
	return eventsOf(s.read(ctx).Where("agent = '' AND type IN ?", types), taskID)
}

func eventsOf(query *gorm.DB, taskID string) ([]event.Event, error) {
	var rows []eventRow
	err := query.Where("task_id = ?", taskID).Order("seq").Find(&rows).Error
	events := make([]event.Event, len(rows))
	for i, row := range rows {
		events[i] = row.event()
	}
	return events, err
}

// EachEvent visits a task's events in order, holding one page of them in memory at a time. If types are given, it
// visits only events of those types.
func (s *Store) EachEvent(ctx context.Context, taskID string, visit func(event.Event), types ...string) error {
	const pageSize = 200
	for after := int64(0); ; {
		query := s.read(ctx).Where("seq > ?", after).Limit(pageSize)
		if types != nil {
			query = query.Where("type IN ?", types)
		}
		page, err := eventsOf(query, taskID)
		for _, e := range page {
			visit(e)
			after = e.Seq
		}
		if err != nil || len(page) < pageSize {
			return err
		}
	}
}

// LastSeq returns the sequence number of a task's newest event.
func (s *Store) LastSeq(ctx context.Context, taskID string) (int64, error) {
	return lastSeq(s.read(ctx), taskID)
}

func lastSeq(db *gorm.DB, taskID string) (last int64, err error) {
	err = db.Model(&taskRow{}).Where("id = ?", taskID).Select("last_seq").Scan(&last).Error
	return last, err
}
