package attachment

import (
	"bytes"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/handoff/handoff/internal/untrusted"
)

// sniffBytes is how much of a file's start decides whether it is text.
const sniffBytes = 8 << 10

// isText is false for a PDF, which can start as text, but breaks if masking moves its bytes.
func isText(data []byte) bool {
	start := data[:min(len(data), sniffBytes)]
	return utf16Of(data) != nil || !bytes.ContainsRune(start, 0) && !bytes.HasPrefix(start, []byte("%PDF-"))
}

// utf16Of returns the encoding that a byte order mark names, or nil. Windows PowerShell writes logs that way.
func utf16Of(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// maskText returns a text file without its secrets. A file that has none stays the same, byte for byte.
func maskText(data []byte, mask func(string) string) []byte {
	saved := utf16Of(data)
	if saved == nil {
		return []byte(untrusted.Masked(string(data), mask))
	}
	// Neither direction fails: each replaces what it cannot convert.
	text, _ := saved.NewDecoder().String(string(data))
	masked := untrusted.Masked(text, mask)
	if masked == text {
		return data
	}
	encoded, _ := saved.NewEncoder().Bytes([]byte(masked))
	return encoded
}
