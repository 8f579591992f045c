package opinion

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxDiffBytes = 100 << 10
	maxLineBytes = 500
	// maxListed limits a list of files in the first message.
	maxListed = 200
)

// machineWritten matches lock files and bundles, whose lines would cost much and tell a reviewer little.
var machineWritten = lazyregexp.New(`(?i)(?:[.-]lock(?:b|file|\.json|\.yaml|\.hcl)?|\.min\.(?:js|css)(?:\.map)?|` +
	`(?:^|/)(?:go(?:\.work)?\.sum|npm-shrinkwrap\.json|package\.resolved))$`)

// Diff is a change between two versions of the files.
type Diff struct {
	// Patch is git's, and may be cut after a whole file.
	Patch []byte
	// Paths lists every changed file, even if Patch is cut.
	Paths []string
}

// diffBudget returns how many bytes of diff a model is shown. A token is about three bytes, so the diff takes at most a
// third of the context window.
func diffBudget(model agent.Model) int {
	return min(cmp.Or(int(model.Window), maxDiffBytes), maxDiffBytes)
}

// render returns as many whole files of the diff as fit in the budget, and then names the others.
func (d Diff) render(budget int) string {
	files, _ := patch.Parse(d.Patch) // Files after an error are named below, like those after a cut.
	unnamed := map[string]bool{}
	for _, name := range d.Paths {
		unnamed[name] = true
	}
	// The smallest files go first, so that one huge file does not crowd out many others.
	bySize := slices.SortedStableFunc(slices.Values(files), func(a, b patch.File) int { return a.Bytes - b.Bytes })
	texts := map[string]string{}
	var tooLarge, skipped []string
	for _, file := range bySize {
		delete(unnamed, file.Path)
		delete(unnamed, file.OldPath)
		if file.Binary || machineWritten.MatchString(file.Path) {
			skipped = append(skipped, heading(file))
			continue
		}
		text := numbered(file)
		if len(text) > budget {
			tooLarge = append(tooLarge, heading(file))
			continue
		}
		budget -= len(text)
		texts[file.Path] += text // A file that became a link has two parts.
	}
	var shown strings.Builder
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		shown.WriteString(texts[name])
	}
	for _, name := range slices.Sorted(maps.Keys(unnamed)) {
		tooLarge = append(tooLarge, fmt.Sprintf("%q", name))
	}
	var parts []string
	if shown.Len() > 0 {
		parts = append(parts, untrusted.Fence(shown.String()))
	}
	return paragraphs(append(parts,
		list("These changed files did not fit here. Read their changes with git diff:", tooLarge),
		list("These lock files, bundles and binary or huge files changed too. Look at one only if you have a reason:",
			skipped))...)
}

func heading(file patch.File) string {
	notes := []string{file.Change, file.Mode}
	if file.OldPath != "" {
		notes[0] = fmt.Sprintf("renamed from %q", file.OldPath)
	}
	if !file.Binary {
		notes = append(notes, fmt.Sprintf("+%d -%d", file.Added, file.Deleted))
	}
	return strings.TrimSpace(fmt.Sprintf("%q %s", file.Path, strings.Join(withoutEmpty(notes), ", ")))
}

// numbered returns a file's hunks with the new file's line numbers, which a model cannot reliably count.
func numbered(file patch.File) string {
	var text strings.Builder
	fmt.Fprintf(&text, "=== %s\n", heading(file))
	for _, row := range file.Rows() {
		line := row.Text
		if len(line) > maxLineBytes {
			line = untrusted.FirstBytes(line, maxLineBytes) + " [the line goes on]"
		}
		switch row.Kind {
		case patch.Remark:
			fmt.Fprintf(&text, "%s\n", line)
		case patch.Deleted:
			fmt.Fprintf(&text, "     -%s\n", line)
		case patch.Added:
			fmt.Fprintf(&text, "%4d +%s\n", row.New, line)
		default:
			fmt.Fprintf(&text, "%4d  %s\n", row.New, line)
		}
		if row.NoNewline {
			text.WriteString("No newline at end of file\n")
		}
	}
	return text.String()
}

// list returns the items under an introduction, or "" if there are none.
func list(intro string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	text := intro + "\n- " + strings.Join(items[:min(len(items), maxListed)], "\n- ")
	if more := len(items) - maxListed; more > 0 {
		text += "\n- and " + task.Count(more, "other")
	}
	return text
}

func paragraphs(texts ...string) string { return strings.Join(withoutEmpty(texts), "\n\n") }

func withoutEmpty(texts []string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}
