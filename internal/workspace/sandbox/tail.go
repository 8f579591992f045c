package sandbox

import (
	"strings"
	"sync"
)

// Tail is a writer that keeps only the end of what it is given.
type Tail struct {
	mu    sync.Mutex
	limit int
	kept  []byte
	cut   bool
}

// NewTail returns a Tail that keeps limit bytes.
func NewTail(limit int) *Tail { return &Tail{limit: limit} }

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	if len(t.kept) > t.limit {
		// Nothing is copied until append outgrows the array, so a small write stays cheap.
		t.kept = t.kept[len(t.kept)-t.limit:]
		t.cut = true
	}
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimSpace(strings.ToValidUTF8(string(t.kept), "\uFFFD"))
	if t.cut {
		return "[… earlier output cut …]\n" + text
	}
	return text
}
