package scan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzAMatchIsOnItsLine(f *testing.F) {
	f.Add("a\r\ntoken = \"ghp_" + strings.Repeat("a1B2c3D4e", 4) + "\"\n")
	f.Add("\x00İ\npassword: 'x8Kq2LmZ9vTb4Rw7'")
	f.Fuzz(func(t *testing.T, text string) {
		lines := strings.Split(text, "\n")
		for _, match := range Text("a.txt", text) {
			first, _, _ := strings.Cut(match.Value, "\n")
			assert.NotEmpty(t, match.Value)
			if !strings.ContainsRune(text, 0) { // Only the readable parts of a binary file are scanned.
				assert.Contains(t, lines[match.Line-1], first)
			}
		}
	})
}
