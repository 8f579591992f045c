package patch

import (
	"slices"
	"strings"
)

// contextLines is how many unchanged lines git shows after a change, unless the file ends first.
const contextLines = 3

// Span is a range of lines, by their numbers in the old file. A To of 0 means the end of the file.
type Span struct{ From, To int64 }

// Contains reports whether every line of another span is in this one.
func (s Span) Contains(other Span) bool {
	isOrdered := other.To == 0 || other.From <= other.To
	return isOrdered && s.From <= other.From && (s.To == 0 || other.To != 0 && other.To <= s.To)
}

// Gap is a run of unchanged lines that a patch leaves out. The zero Gap has none.
type Gap struct {
	Span
	// shift is how much higher each line's number is in the new file.
	shift int64
}

// gapBefore returns the lines between a hunk and the one before it.
func (f File) gapBefore(i int) Gap {
	hunk := f.hunks[i]
	from := int64(1)
	if i > 0 {
		from = f.hunks[i-1].OldPosition + f.hunks[i-1].OldLines
	}
	if from >= hunk.OldPosition || f.OldBlob == "" {
		return Gap{}
	}
	return Gap{Span{from, hunk.OldPosition - 1}, hunk.NewPosition - hunk.OldPosition}
}

// RowsToEnd returns Rows, and then a remark for the lines after the last hunk, if the file may have any.
func (f File) RowsToEnd() []Row {
	rows := f.Rows()
	if len(rows) == 0 || f.OldBlob == "" {
		return rows
	}
	last := rows[len(rows)-1]
	if f.hunks[len(f.hunks)-1].TrailingContext < contextLines || last.NoNewline {
		return rows
	}
	return append(rows, Row{Kind: Remark, Gap: Gap{Span{From: last.Old + 1}, last.New - last.Old}})
}

// Expand returns the rows that replace the remark for the hidden lines: the shown ones, with a remark on each side
// where some are still hidden. It takes their text from the old file. It reports false if the lines are in no gap.
func (f File) Expand(old string, hidden, shown Span) (rows []Row, _ bool) {
	all := f.RowsToEnd()
	at := slices.IndexFunc(all, func(row Row) bool { return row.Gap.From > 0 && row.Gap.Contains(hidden) })
	if at < 0 || shown.To == 0 || !hidden.Contains(shown) {
		return nil, false
	}
	remark := all[at]
	shift := remark.Gap.shift
	if shown.From > hidden.From {
		rows = append(rows, Row{Kind: Remark, Gap: Gap{Span{hidden.From, shown.From - 1}, shift}})
	}
	var number int64
	for line := range strings.Lines(old) {
		number++
		if number > shown.To {
			if shown.To != hidden.To {
				remark.Gap.Span = Span{number, hidden.To}
				rows = append(rows, remark)
			}
			break
		}
		if number >= shown.From {
			text, hasNewline := strings.CutSuffix(line, "\n")
			rows = append(rows, Row{Text: readable(text), Old: number, New: number + shift, NoNewline: !hasNewline})
		}
	}
	return rows, true
}
