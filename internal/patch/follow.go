package patch

import (
	"slices"
	"strings"
)

// Follow returns the path and the number that a line has after the files' changes. A rewritten line leads to what
// replaced it. The number is 0 if nothing did, and for a line 0.
func Follow(files []File, path string, line int) (string, int) {
	at := slices.IndexFunc(files, func(f File) bool { return f.OldPath == path })
	if at < 0 {
		at = slices.IndexFunc(files, func(f File) bool { return f.Path == path })
	}
	if at < 0 {
		return path, line
	}
	file := files[at]
	if line == 0 || file.Binary {
		return file.Path, 0
	}
	rows := slices.DeleteFunc(file.Rows(), func(r Row) bool { return r.Kind == Remark })
	shift := 0
	for i, row := range rows {
		switch {
		case int(row.Old) == line && row.Removed():
			return file.Path, int(successor(rows, i))
		case int(row.Old) >= line || row.Kind == Added && int(row.New) > line+shift:
			return file.Path, line + shift
		case row.Kind == Added:
			shift++
		case row.Removed():
			shift--
		}
	}
	return file.Path, line + shift
}

// successor returns the number of the line that stands for a removed row, or 0. That is the only added line with the
// same text, as after a move, or else the line in the same position among those that replaced it.
func successor(rows []Row, removed int) int64 {
	text := strings.TrimSpace(rows[removed].Text)
	same := slices.DeleteFunc(slices.Clone(rows),
		func(r Row) bool { return r.Kind != Added || strings.TrimSpace(r.Text) != text })
	if len(same) == 1 {
		return same[0].New
	}
	first := removed
	for first > 0 && rows[first-1].Removed() {
		first--
	}
	var replacements []Row
	for _, row := range rows[removed:] {
		if row.Kind == Added {
			replacements = append(replacements, row)
		} else if !row.Removed() || len(replacements) > 0 {
			break
		}
	}
	if len(replacements) == 0 {
		return 0
	}
	return replacements[min(removed-first, len(replacements)-1)].New
}
