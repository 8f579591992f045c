package memory

import (
	"slices"
	"strings"
)

const instructionsHeading = "## Learned from earlier work"

// AddTo returns the text of an AGENTS.md with the facts that it lacks, as a list under their own heading. It names the
// cited files without line numbers, since nothing would keep those up to date.
func (l List) AddTo(document string) string {
	listed := listedIn(document)
	var items []string
	for _, m := range l {
		if !listed[keyOf(m.Fact)] {
			items = append(items, m.listItem())
		}
	}
	if len(items) == 0 {
		return document
	}
	newline := "\n"
	if strings.Contains(document, "\r\n") {
		newline = "\r\n"
	}
	list := strings.Join(items, newline) + newline
	if document != "" && !strings.HasSuffix(document, "\n") {
		document += newline
	}
	heading := instructionsHeading + newline + newline
	if before, after, found := strings.Cut(document, heading); found {
		return before + heading + list + after
	}
	if document != "" {
		document += newline
	}
	return document + heading + list
}

// listedIn returns the keyOf each item in a document's lists, without the files that AddTo names.
func listedIn(document string) map[string]bool {
	listed := map[string]bool{}
	for line := range strings.Lines(document) {
		if item, isItem := strings.CutPrefix(strings.TrimSpace(line), "- "); isItem {
			listed[keyOf(item)] = true
			listed[keyOf(item[:max(0, strings.LastIndex(item, " (see `"))])] = true
		}
	}
	return listed
}

func (m Memory) listItem() string {
	var files []string
	for _, c := range m.Citations {
		if quoted := "`" + c.Path + "`"; !slices.Contains(files, quoted) {
			files = append(files, quoted)
		}
	}
	if len(files) == 0 {
		return "- " + m.Fact
	}
	return "- " + m.Fact + " (see " + strings.Join(files, ", ") + ")"
}
