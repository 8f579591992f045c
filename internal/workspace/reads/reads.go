// Package reads finds out which files of a directory tree programs use. It opens no file itself.
package reads

import "slices"

// Set is what programs used of a tree. Its paths are relative and sorted. The zero Set means that nothing is known.
type Set struct {
	// IsComplete is false if any use may have been missed.
	IsComplete bool
	// Files were opened, moved or linked to. Every symlink and nested repository is here, since its use cannot be seen.
	Files []string
	// Listed has the directories whose entries were read.
	Listed []string
}

// HasFile reports whether a file was used.
func (s Set) HasFile(file string) bool {
	_, found := slices.BinarySearch(s.Files, file)
	return found
}

// HasListed reports whether a directory's entries were read.
func (s Set) HasListed(dir string) bool {
	_, found := slices.BinarySearch(s.Listed, dir)
	return found
}
