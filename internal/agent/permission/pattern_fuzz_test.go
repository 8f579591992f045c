package permission

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzPatternsReadBack(f *testing.F) {
	f.Add("write, shell(git commit -m 'a, (b)':*)\nread(a/**), url(https://*.a.test:8/b/*), github(get_issue)")
	f.Fuzz(func(t *testing.T, list string) {
		parsed, err := Parse(list)
		if err != nil {
			require.Empty(t, parsed, "a list is taken whole or not at all")
		}
		for _, pattern := range parsed {
			again, err := Parse(pattern.String() + ", write")
			require.NoError(t, err)
			require.Len(t, again, 2, "a pattern does not swallow the next")
			require.Equal(t, pattern, again[0])
		}
	})
}
