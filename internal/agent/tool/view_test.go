package tool

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestView(t *testing.T) {
	b := newBench(t, files{
		"abc":         "a\nb\nc",
		"windows":     byteOrderMark + "a\r\n\r\nb\r\n",
		"empty":       "",
		"latin1":      "caf\xe9\n",
		"binary":      "\x7fELF\x00",
		"utf16":       "\xff\xfea\x00",
		"minified":    strings.Repeat("é", 100_000) + "\nend\n",
		"dir/sub/x":   "",
		"dir/.hidden": "",
	})
	assert.Equal(t, "1\ta\n2\tb\n3\tc\n", b.ok("view", args{"path": b.path("abc")}))
	assert.Equal(t, "2\tb\n[Lines 2-2 of 3. Next: view_range [3, 3].]",
		b.ok("view", args{"path": "abc", "view_range": []int{2, 2}}))
	assert.Equal(t, "3\tc\n", b.ok("view", args{"path": "abc", "view_range": []int{3, -1}}))
	assert.Equal(t, "1\ta\n2\t\n3\tb\n", b.ok("view", args{"path": "windows"}))
	assert.Equal(t, "[The file is empty.]", b.ok("view", args{"path": "empty"}))
	assert.Equal(t, ".hidden\nsub/", b.ok("view", args{"path": "dir"}))
	assert.Contains(t, b.ok("view", args{"path": "latin1"}), "1\tcaf\uFFFD\n[Not UTF-8")
	assert.Equal(t, "1\t"+strings.Repeat("é", 1000)+" [rest of line left out]\n2\tend\n",
		b.ok("view", args{"path": "minified"}))
	assert.Greater(t, len(b.ok("view", args{"path": "minified", "forceReadLargeFiles": true})), 40_000)

	assert.Contains(t, b.fails("view", args{"path": "abc", "view_range": []int{4, 9}}), "ends at line 3")
	assert.Contains(t, b.fails("view", args{"path": "abc", "view_range": []int{3, 1}}), "view_range must be")
	assert.Contains(t, b.fails("view", args{"path": "binary"}), "binary file of 5 bytes")
	assert.Contains(t, b.fails("view", args{"path": "utf16"}), "UTF-16")
	assert.Contains(t, b.fails("view", args{"path": "nope"}), "does not exist")
}

func TestFollowingThePagesShowsEveryLineOnce(t *testing.T) {
	var content, want, got strings.Builder
	for i := 1; i <= 5000; i++ {
		line := strings.Repeat("x", i%40)
		fmt.Fprintln(&content, line)
		fmt.Fprintf(&want, "%d\t%s\n", i, line)
	}
	b := newBench(t, files{"long": content.String()})
	footer := regexp.MustCompile(`\[Lines .* of 5000. Next: view_range \[(\d+), 5000\].\]$`)
	for first := 1; first > 0; {
		text := b.ok("view", args{"path": "long", "view_range": []int{first, 5000}})
		assert.Less(t, len(text), pageBytes+100)
		got.WriteString(footer.ReplaceAllString(text, ""))
		first = 0
		if next := footer.FindStringSubmatch(text); next != nil {
			first, _ = strconv.Atoi(next[1])
		}
	}
	assert.Equal(t, want.String(), got.String())
}

func TestAHugeFileIsPagedButNotEdited(t *testing.T) {
	b := newBench(t, files{"huge": strings.Repeat("line\n", maxCountedBytes/5+1)})
	assert.Equal(t, "2\tline\n[Lines 2-2 of a huge file. Next: view_range [3, -1].]",
		b.ok("view", args{"path": "huge", "view_range": []int{2, 2}}))
	assert.Contains(t, b.fails("edit", args{"path": "huge", "old_str": "a", "new_str": "b"}), "over 16 MB")
}
