package pages

import (
	"regexp"
	"slices"

	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/task"
)

// flagsOn returns the flags about a file, under its new name or its old one.
func flagsOn(file patch.File, flags []task.Flag) (about []task.Flag) {
	for _, flag := range flags {
		if flag.IsAbout(file.Path) || flag.IsAbout(file.OldPath) {
			about = append(about, flag)
		}
	}
	return about
}

// isFlagged reports whether a flag or a finding asks people to read a file. That dependencies changed is true of every
// changed lock file, so it does not count.
func isFlagged(file patch.File, flags []task.Flag, findings []shownFinding) bool {
	return slices.ContainsFunc(findings, func(f shownFinding) bool { return f.Path == file.Path }) ||
		slices.ContainsFunc(flagsOn(file, flags), func(f task.Flag) bool { return f.Kind != task.DependenciesChanged })
}

// attachFlags shows each of the file's flags under the line that it quotes, or else at the top.
func (f *diffFile) attachFlags(flags []task.Flag) {
	for _, flag := range flagsOn(f.File, flags) {
		if row := f.rowQuoting(flag.Quote); row != nil {
			row.Flags = append(row.Flags, flag)
		} else {
			f.Flags = append(f.Flags, flag)
		}
	}
}

// rowQuoting returns the line that has the text as whole words, or nil. Of several, it takes the only added one, and
// otherwise does not guess.
func (f *diffFile) rowQuoting(text string) *diffRow {
	quoted, err := regexp.Compile(`(?:^|\W)` + regexp.QuoteMeta(text) + `(?:\W|$)`)
	if text == "" || err != nil {
		return nil
	}
	var all, added []*diffRow
	for i := range f.Rows {
		if row := &f.Rows[i]; row.Kind != patch.Remark && quoted.MatchString(row.Text) {
			all = append(all, row)
			if row.Kind == patch.Added {
				added = append(added, row)
			}
		}
	}
	switch {
	case len(all) == 1:
		return all[0]
	case len(added) == 1:
		return added[0]
	}
	return nil
}

// FileAnchor returns the HTML ID of a file in the task's diff.
func (taskState) FileAnchor(path string) string { return anchorOf(path) }

// fileFlagsOf returns the text of each stored flag that a diff would show.
func fileFlagsOf(t task.Task) (details []string) {
	for _, flag := range t.Flags {
		if flag.Path != "" && flag.Kind != task.Overlap {
			details = append(details, flag.Detail)
		}
	}
	return details
}
