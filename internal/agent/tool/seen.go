package tool

import (
	"fmt"
	"io/fs"
	"os"
	"sync"
)

// seenFiles remembers what the model has viewed or written of each file.
type seenFiles struct {
	mu     sync.Mutex
	byPath map[string]*seenFile
}

// seenFile is about one version of a file. It has been seen whole once lines holds total numbers.
type seenFile struct {
	info  fs.FileInfo
	lines map[int]bool
	total int
}

// shownLines are the numbers of the lines that one view showed uncut, out of the file's total.
type shownLines struct {
	numbers []int
	total   int
}

func (f *seenFile) isOf(now fs.FileInfo) bool {
	return f != nil && os.SameFile(f.info, now) && f.info.Size() == now.Size() && f.info.ModTime().Equal(now.ModTime())
}

// add joins a view with the earlier views of the same version of a file.
func (s *seenFiles) add(p location, info fs.FileInfo, shown shownLines) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byPath == nil {
		s.byPath = map[string]*seenFile{}
	}
	file := s.byPath[p.absolute()]
	if !file.isOf(info) {
		file = &seenFile{info: info, lines: map[int]bool{}, total: shown.total}
		s.byPath[p.absolute()] = file
	}
	for _, number := range shown.numbers {
		file.lines[number] = true
	}
}

// addAll is for a file that the model has just written, which leaves no line for it to view.
func (s *seenFiles) addAll(p location, file *os.File) {
	if info, err := file.Stat(); err == nil {
		s.add(p, info, shownLines{})
	}
}

// requireAll returns an error unless the model has seen all of a file as it is now.
func (s *seenFiles) requireAll(p location, now fs.FileInfo) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	file := s.byPath[p.absolute()]
	if !file.isOf(now) {
		return p.explain(fs.ErrExist)
	}
	for number := 1; number <= file.total; number++ {
		if !file.lines[number] {
			return fmt.Errorf("%s already exists, and you have seen only %d of its %d lines in full; "+
				"view the rest first, from line %d, or change only a part of it",
				p.name, len(file.lines), file.total, number)
		}
	}
	return nil
}
