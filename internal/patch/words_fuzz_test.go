package patch

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func FuzzChangedWordsAreWholeAndInOrder(f *testing.F) {
	f.Add("total := price * 2 // 合計", "total := cost * 2 // 小計")
	f.Fuzz(func(t *testing.T, before, after string) {
		before = readable(before)
		after = readable(after)
		check := func(line string, parts []Part) {
			end := 0
			for _, part := range parts {
				assert.True(t, end <= part.Start && part.Start < part.End, "%v", parts)
				assert.True(t, utf8.ValidString(line[part.Start:part.End]))
				end = part.End
			}
		}
		deleted, added := ChangedWords(before, after)
		check(before, deleted)
		check(after, added)
	})
}
