package pages

import (
	"strings"
)

// maxUnfoldedTree is how many files a tree can have and start with its folders open.
const maxUnfoldedTree = 300

type treeFolder struct {
	Name    string
	Open    bool
	Entries []treeEntry
}

// treeEntry is a folder, or else the file at Index in the diff.
type treeEntry struct {
	Folder               *treeFolder
	Name, Anchor, Change string
	Index                int
	Viewed, Flagged      bool
}

// Tree returns all of the diff's files by folder, in the order in which they are shown.
func (p diffPage) Tree() *treeFolder {
	root := &treeFolder{}
	folders := map[string]*treeFolder{}
	for i, file := range p.all {
		parent := root
		start := 0
		for {
			length := strings.IndexByte(file.Path[start:], '/')
			if length < 0 {
				break
			}
			path := file.Path[:start+length]
			if folders[path] == nil {
				folders[path] = &treeFolder{Name: path[start:], Open: len(p.all) <= maxUnfoldedTree}
				parent.Entries = append(parent.Entries, treeEntry{Folder: folders[path]})
			}
			parent = folders[path]
			start = len(path) + 1
		}
		parent.Entries = append(parent.Entries, treeEntry{
			Name: file.Path[start:], Anchor: anchorOf(file.Path), Change: file.Change, Index: i,
			Viewed: p.isViewed(file), Flagged: isFlagged(file, p.flags, p.findings),
		})
	}
	root.joinLoneFolders()
	return root
}

// joinLoneFolders merges each folder that holds only one subfolder with it, as in "a/b/c".
func (f *treeFolder) joinLoneFolders() {
	for _, entry := range f.Entries {
		if child := entry.Folder; child != nil {
			for len(child.Entries) == 1 && child.Entries[0].Folder != nil {
				child.Name = child.Name + "/" + child.Entries[0].Folder.Name
				child.Entries = child.Entries[0].Folder.Entries
			}
			child.joinLoneFolders()
		}
	}
}

// diffPart is a range of files, [From, End), that the page has yet to load.
type diffPart struct{ From, End int }

// First returns the number of the part's first file, counting from 1.
func (p diffPart) First() int { return p.From + 1 }

// LaterParts returns every part after this one.
func (p diffPage) LaterParts() (parts []diffPart) {
	for from := p.Next; from > 0 && from < len(p.all); {
		end := partEnd(p.all, from)
		parts = append(parts, diffPart{from, end})
		from = end
	}
	return parts
}
