package patch

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALineIsFollowedThroughAPatch(t *testing.T) {
	const edit = "diff --git a/a b/a\n--- a/a\n+++ b/a\n"
	for name, c := range map[string]struct{ patch, want string }{
		"untouched":         {"", "a:4"},
		"below its twin":    {edit + "@@ -1,3 +1,5 @@\n+# a\n+# b\n add\n a+b\n sub\n", "a:6"},
		"in a hunk":         {edit + "@@ -3,2 +3,3 @@\n sub\n+new\n a+b\n", "a:5"},
		"above a change":    {edit + "@@ -8,1 +8,2 @@\n+new\n end\n", "a:4"},
		"below a removal":   {edit + "@@ -1,3 +1,1 @@\n-add\n-a+b\n sub\n", "a:2"},
		"rewritten":         {edit + "@@ -2,3 +2,4 @@\n+new\n x\n-sub\n-a+b\n+minus\n+b+a\n", "a:5"},
		"moved":             {edit + "@@ -3,2 +3,2 @@\n+  a+b\n sub\n-a+b\n", "a:3"},
		"removed":           {edit + "@@ -3,3 +3,2 @@\n sub\n-a+b\n end\n", "a:0"},
		"in a renamed file": {"diff --git a/a b/b\nsimilarity index 100%\nrename from a\nrename to b\n", "b:4"},
	} {
		files, err := Parse([]byte(c.patch))
		require.NoError(t, err, name)
		path, line := Follow(files, "a", 4)
		assert.Equal(t, c.want, fmt.Sprintf("%s:%d", path, line), name)
	}
}
