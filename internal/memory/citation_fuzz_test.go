package memory

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func FuzzACitationCanBeCitedAgain(f *testing.F) {
	f.Add("./a/../b.go:2-3", "one\r\ntwo\n\nfour")
	f.Add("a:b:1", "\uFEFFone")
	f.Fuzz(func(t *testing.T, place, content string) {
		citer := Citer{Mask: func(text string) string { return text }, Read: func(path string) ([]byte, error) {
			assert.True(t, fs.ValidPath(path), path)
			return []byte(content), nil
		}}
		cited, err := citer.Cite([]string{place})
		if err != nil || len(cited) == 0 {
			return
		}
		again, err := parsePlace(cited[0].String())
		require.NoError(t, err)
		assert.Equal(t, Citation{Path: cited[0].Path, Line: cited[0].Line, Count: cited[0].Count}, again)
		assert.Positive(t, cited[0].Copies)
	})
}
