package untrusted

import "github.com/handoff/handoff/internal/lazyregexp"

var (
	// A formula, or digits that a spreadsheet would turn into a number or a date.
	activeCell = lazyregexp.New(`^[\s\p{Z}]*[=+\-@＝＋－＠]|^[\t\r\n]|^[\d\s.,/:eE+-]+$`)
	// Where the list separator is a semicolon, a spreadsheet starts a new cell after one, and after a line break.
	activePart = lazyregexp.New(`([;\t\r\n]["\s]*)([=+\-@＝＋－＠])`)
)

// Cell returns text that a spreadsheet shows and does not evaluate.
func Cell(text string) string {
	text = activePart.ReplaceAllString(text, "$1'$2")
	if activeCell.MatchString(text) {
		return "'" + text
	}
	return text
}
