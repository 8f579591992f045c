package patch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPairsPutDeletedLinesBesideTheAddedOnesThatFollow(t *testing.T) {
	var rows []Row
	for _, sign := range "--+ +-++" {
		rows = append(rows, Row{Kind: map[rune]string{'-': Deleted, '+': Added}[sign]})
	}
	assert.Equal(t, []Pair{{0, 2}, {1, -1}, {3, 3}, {-1, 4}, {5, 6}, {-1, 7}}, Pairs(rows))
}

func bracketed(line string, parts []Part) string {
	for i := len(parts) - 1; i >= 0; i-- {
		line = line[:parts[i].Start] + "«" + line[parts[i].Start:parts[i].End] + "»" + line[parts[i].End:]
	}
	return line
}

func TestChangedWords(t *testing.T) {
	long := strings.Repeat("a,", 5000)
	unmarked := strings.NewReplacer("«", "", "»", "")
	for _, want := range [][2]string{
		{"total := sum(«items», «12»)", "total := sum(«rows», «13»)"},
		{"if ready {", "if «!»ready {"},
		{"the «quick brown» fox jumps", "the «slow red» fox jumps"},
		{"カートの«合»計を修正する", "カートの«小»計を修正する"},
		{"a «cafe» nearby", "a «cafe\u0301» nearby"},
		{"«\t»return nil", "«    »return nil"},
		{"same«\r»", "same"},
		{"", "«new»"},
		{"nothing in common", "with(this, one)"},
		{long + "«1»," + long, long + "«2»," + long},
	} {
		before := unmarked.Replace(want[0])
		after := unmarked.Replace(want[1])
		deleted, added := ChangedWords(before, after)
		assert.Equal(t, want, [2]string{bracketed(before, deleted), bracketed(after, added)})
	}
}

func TestExpandFillsGapsWithTheNumbersOfBothFiles(t *testing.T) {
	files, err := Parse([]byte("diff --git a/a b/a\nindex 1111111..2222222 100644\n--- a/a\n+++ b/a\n" +
		"@@ -4,3 +4,4 @@\n+new\n 4\n 5\n 6\n@@ -12,4 +13,3 @@ f\n-12\n 13\n 14\n 15\n"))
	require.NoError(t, err)
	const old = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17"
	expand := func(hidden, shown Span) (lines []string) {
		rows, _ := files[0].Expand(old, hidden, shown)
		for _, row := range rows {
			if row.Kind == Remark {
				lines = append(lines, fmt.Sprint(row.Gap.Span))
			} else {
				lines = append(lines, fmt.Sprint(row.Old, row.New, " ", row.Text, " ", row.NoNewline))
			}
		}
		return lines
	}
	assert.Equal(t, []string{"{1 2}", "3 3 3 false"}, expand(Span{1, 3}, Span{3, 3}))
	assert.Equal(t, []string{"7 8 7 false", "{8 11}"}, expand(Span{7, 11}, Span{7, 7}))
	assert.Equal(t, []string{"9 10 9 false", "10 11 10 false"}, expand(Span{9, 10}, Span{9, 10}))
	assert.Equal(t, []string{"16 16 16 false", "{17 0}"}, expand(Span{16, 0}, Span{16, 16}))
	assert.Equal(t, []string{"17 17 17 true"}, expand(Span{17, 0}, Span{17, 36}))
	assert.Empty(t, expand(Span{3, 7}, Span{3, 7}), "across a hunk")
	assert.Empty(t, expand(Span{7, 11}, Span{7, 12}), "beyond the gap")
}
