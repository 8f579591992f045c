package audit

import (
	"fmt"
	"strconv"
)

// Signer returns a keyed hash, which nobody can compute from the database alone.
type Signer func(message []byte) string

// Chain is the state of the hash chain after a log's last entry. The zero Chain is an empty log.
type Chain struct {
	Seq int64
	// Link is a keyed hash of the last entry's hash. Only the newest link is stored, so someone without the key who
	// deletes entries from the end cannot produce the link that the shorter log would need.
	Link string
}

// Append sets an entry's Seq and Hash, and advances the chain. The hashed text is a storage format.
func (c *Chain) Append(e Entry, sign Signer) Entry {
	e.Seq = c.Seq + 1
	message := fmt.Appendf(nil, "entry %d %d %d", e.Seq, e.At.UnixMilli(), e.Actor.ID)
	for _, part := range []string{c.Link, e.Actor.Name, e.Actor.Via, e.Action, e.Scope, e.TaskID, e.Detail} {
		message = fmt.Appendf(message, " %d:%s", len(part), part)
	}
	e.Hash = sign(message)
	c.Seq = e.Seq
	c.Link = sign([]byte("link " + e.Hash))
	return e
}

// BrokenError reports the first entry at which a log differs from what was written.
type BrokenError struct {
	Seq   int64
	Cause string
}

func (e *BrokenError) Error() string {
	return fmt.Sprintf("the audit log is broken at entry %d: %s", e.Seq, e.Cause)
}

// Follow advances the chain by a stored entry. It returns a *BrokenError unless that is the entry that was written
// next.
func (c *Chain) Follow(stored Entry, sign Signer) error {
	switch expected := c.Append(stored, sign); {
	case stored.Seq != expected.Seq:
		return &BrokenError{expected.Seq, "it is missing"}
	case stored.Hash != expected.Hash:
		return &BrokenError{expected.Seq, "it was changed, or entries before it were removed"}
	}
	return nil
}

// EndsAt checks that a followed chain has reached the stored end.
func (c *Chain) EndsAt(head Chain) error {
	if *c != head {
		return &BrokenError{c.Seq + 1, "entries were removed from the end"}
	}
	return nil
}

// Anchor identifies an entry and, through its hash, all entries before it. An anchor that is kept outside the database
// reveals a log that was replaced with an older copy.
func (e Entry) Anchor() string { return strconv.FormatInt(e.Seq, 10) + ":" + e.Hash }
