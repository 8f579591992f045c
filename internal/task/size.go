package task

import "bytes"

// Size is how much a task's diff changes.
type Size struct {
	Files     int `json:"files"`
	Additions int `json:"additions"`
	Deletions int `json:"deletions"`
	// Truncated means that the diff was too large to keep whole, so the true figures are higher.
	Truncated bool `json:"truncated,omitempty"`
}

// SizeOf measures a patch in git's format.
func SizeOf(patch []byte, truncated bool) Size {
	size := Size{Truncated: truncated}
	inHunk := false
	for line := range bytes.Lines(patch) {
		switch {
		case bytes.HasPrefix(line, []byte("diff --git ")):
			size.Files++
			inHunk = false
		case !inHunk:
			inHunk = line[0] == '@'
		case line[0] == '+':
			size.Additions++
		case line[0] == '-':
			size.Deletions++
		}
	}
	return size
}

// Resized means that a diff of another size was stored.
type Resized Size

func (f Resized) apply(c *change) error {
	c.Size = Size(f)
	return nil
}
