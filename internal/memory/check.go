package memory

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
)

// maxRenameCandidates bounds the files that are read in search of one that was renamed.
const maxRenameCandidates = 200

// Checker checks facts against one commit. It reads each file once, and is not safe for concurrent use.
type Checker struct {
	Commit string
	Files  fs.FS
	// AddedSince lists the files that Commit has and an earlier commit lacks.
	AddedSince func(commit string) []string

	read  map[string]checkedFile
	added map[string][]string
}

type checkedFile struct {
	lines
	exists bool
}

// Check returns the fact as active, with its citations where their lines now are, or else as stale.
func (c *Checker) Check(m Memory) Memory {
	followed := slices.Clone(m.Citations)
	for i, citation := range m.Citations {
		file := c.file(citation.Path)
		moved, _, found := file.find(citation)
		// A fact that is stale has had its search, and would otherwise repeat it at each task's start.
		if !file.exists && m.State != Stale {
			moved, found = c.findRenamed(citation)
		}
		if !found {
			m.State = Stale
			return m
		}
		if moved != citation {
			moved.Commit = c.Commit
		}
		followed[i] = moved
	}
	m.Citations = followed
	m.State = Active
	return m
}

// findRenamed looks for the cited lines in the files that are new. Many files share a line such as an import, so a
// file must also have some of the lines around them.
func (c *Checker) findRenamed(citation Citation) (best Citation, found bool) {
	bestSides := 0
	for _, name := range c.renameCandidates(citation) {
		moved, sides, _ := c.file(name).find(citation)
		if sides > bestSides {
			best = moved
			best.Path = name
			bestSides = sides
		}
		if bestSides == 2 {
			break
		}
	}
	return best, bestSides > 0
}

// renameCandidates returns the new files, those with the most similar path first.
func (c *Checker) renameCandidates(citation Citation) []string {
	if c.added == nil {
		c.added = map[string][]string{}
	}
	added, isKnown := c.added[citation.Commit]
	if !isKnown {
		added = c.AddedSince(citation.Commit)
		c.added[citation.Commit] = added
	}
	unlikeness := func(name string) int {
		parts := []func(string) string{path.Base, path.Dir, path.Ext}
		for rank, part := range parts {
			if part(name) == part(citation.Path) {
				return rank
			}
		}
		return len(parts)
	}
	sorted := slices.SortedFunc(slices.Values(added), func(a, b string) int {
		return cmp.Or(cmp.Compare(unlikeness(a), unlikeness(b)), cmp.Compare(a, b))
	})
	return sorted[:min(len(sorted), maxRenameCandidates)]
}

func (c *Checker) file(name string) checkedFile {
	if c.read == nil {
		c.read = map[string]checkedFile{}
	}
	file, isKnown := c.read[name]
	if !isKnown {
		content, err := fs.ReadFile(c.Files, name)
		file = checkedFile{linesOf(content), err == nil}
		c.read[name] = file
	}
	return file
}
