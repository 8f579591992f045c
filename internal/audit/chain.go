package audit

import (
	"fmt"
	"strconv"
)

// Signer returns a keyed hash, which nobody can compute from the database alone.
type Signer func(message []byte) string

// Chain is the end of a log. Its zero Seq and Link are those of an empty one.
type Chain struct {
	Seq int64
	// Link follows from the last entry's hash, but only with the key. Nothing keeps an earlier one,
	// so whoever cuts entries off the end cannot make the log end there, or go on from there.
	Link string
}

// Append gives an entry its place and its hash. The hashed text is a storage format.
func (c *Chain) Append(e Entry, sign Signer) Entry {
	e.Seq = c.Seq + 1
	message := fmt.Appendf(nil, "entry %d %d %d", e.Seq, e.At.UnixMilli(), e.Actor.ID)
	for _, part := range []string{c.Link, e.Actor.Name, e.Actor.Via, e.Action, e.Scope, e.TaskID, e.Detail} {
		message = fmt.Appendf(message, " %d:%s", len(part), part)
	}
	e.Hash = sign(message)
	c.Seq, c.Link = e.Seq, sign([]byte("link "+e.Hash))
	return e
}

// BrokenError says where a log stops being what was written.
type BrokenError struct {
	Seq   int64
	Cause string
}

func (e *BrokenError) Error() string {
	return fmt.Sprintf("the audit log is broken at entry %d: %s", e.Seq, e.Cause)
}

// Follow moves the chain on by a stored entry, if that is the one that was written next.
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

// Anchor names an entry and, through its hash, all before it. Kept elsewhere, it shows a log that was swapped for an older copy.
func (e Entry) Anchor() string { return strconv.FormatInt(e.Seq, 10) + ":" + e.Hash }
