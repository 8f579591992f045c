package tool

import "encoding/json"

// memo is what tools still know when no command is open and no file is indexed.
type memo struct {
	Shells   int
	Unsuited map[string]bool
}

// Memo returns what lets new tools go on where these are, and whether that is all that these know.
func (l *Local) Memo() (text string, isAll bool) {
	l.shells.mu.Lock()
	defer l.shells.mu.Unlock()
	l.index.mu.Lock()
	defer l.index.mu.Unlock()
	encoded, err := json.Marshal(memo{l.shells.started, l.index.unsuited})
	return string(encoded), err == nil && len(l.shells.tracked)+len(l.index.files) == 0
}

// Recall has new tools go on from a Memo.
func (l *Local) Recall(text string) {
	var known memo
	_ = json.Unmarshal([]byte(text), &known) // With none, they start afresh.
	l.shells.started = known.Shells
	if known.Unsuited != nil {
		l.index.files = map[stamp]trigrams{}
		l.index.unsuited = known.Unsuited
	}
}
