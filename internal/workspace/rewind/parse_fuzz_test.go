package rewind

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParse(f *testing.F) {
	f.Add("a b\n:c", ":000000 100644 0 1 A\x00a\x00:160000 000000 2 0 D\x00b\x00", int64(7))
	f.Fuzz(func(t *testing.T, path, raw string, size int64) {
		sizes := func(ids string) (string, error) {
			return strings.ReplaceAll(ids, "\n", fmt.Sprintf(" blob %d\n", size)), nil
		}
		if path != "" && !strings.Contains(path, "\x00") {
			changes, err := Parse(strings.Repeat(":100644 100755 aa bb M\x00"+path+"\x00", 2), sizes)
			require.NoError(t, err)
			want := Change{
				Path:   path,
				Before: Entry{Mode: "100644", ID: "aa", Size: size},
				After:  Entry{Mode: "100755", ID: "bb", Size: size},
			}
			require.Equal(t, []Change{want, want}, changes, "any name is read back")
		}
		if changes, err := Parse(raw, sizes); err == nil {
			require.Len(t, changes, (strings.Count(raw, "\x00")+1)/2, "no change is dropped")
			for _, change := range changes {
				require.Contains(t, raw+"\x00", "\x00"+change.Path+"\x00")
			}
		}
	})
}
