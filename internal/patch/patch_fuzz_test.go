package patch

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzRowsAgreeWithTheCounts(f *testing.F) {
	f.Add("diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@ f\n a\n-b\n+c\n\\ No newline at end of file\n")
	f.Add("diff --git a/a \"b/\\303\"\nold mode 100644\nnew mode 100755\nrename from a\nrename to \"\\303\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		files, _ := Parse([]byte(text))
		for _, file := range files {
			require.True(t, utf8.ValidString(file.Path+file.OldPath), "%q from %q", file.Path, file.OldPath)
			kinds := map[string]int{}
			for _, row := range file.Rows() {
				kinds[row.Kind]++
				require.True(t, utf8.ValidString(row.Text), "%q", row.Text)
			}
			require.Equal(t, []int{file.Added, file.Deleted, file.Lines},
				[]int{kinds[Added], kinds[Deleted], kinds[Added] + kinds[Deleted] + kinds[""]})
		}
	})
}
