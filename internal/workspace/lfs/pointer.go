// Package lfs implements the parts of Git LFS that Handoff needs, so that git-lfs need not be installed: pointers, a
// directory of files, git's filter, and a client of the batch API.
package lfs

import (
	"crypto/sha1"
	"fmt"
	"strconv"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// MaxPointerSize is above the size of any pointer's text.
const MaxPointerSize = 1024

var pointerText = lazyregexp.New(
	`^version https://git-lfs\S+\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize (\d{1,15})\s*$`,
)

// Pointer is what git records in place of a large file. OID is the file's SHA-256.
type Pointer struct {
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

// Parse reads a blob, and reports whether it is a pointer.
func Parse(blob []byte) (Pointer, bool) {
	match := pointerText.FindSubmatch(blob)
	if match == nil {
		return Pointer{}, false
	}
	size, err := strconv.ParseInt(string(match[2]), 10, 64)
	return Pointer{OID: string(match[1]), Size: size}, err == nil
}

// IsValid reports whether a pointer that did not come from Parse is well formed.
func (p Pointer) IsValid() bool {
	parsed, ok := Parse([]byte(p.Text()))
	return ok && parsed == p
}

// BlobID is git's name for the pointer.
func (p Pointer) BlobID() string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(p.Text()), p.Text())))
}

// Text is the pointer as git records it.
func (p Pointer) Text() string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", p.OID, p.Size)
}
