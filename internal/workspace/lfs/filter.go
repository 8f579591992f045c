package lfs

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
)

// FilterCommand is the argument that makes this program git's filter. It must then call Filter with the arguments that
// follow.
const FilterCommand = "lfs-filter"

// Filter is git's filter process for LFS paths. It stores new files in the first directory, and finds files in any of
// them or else at the repository's origin. A pointer whose file it cannot find stays a pointer.
func Filter(stdin io.Reader, stdout io.Writer, dirs []string) error {
	f := filter{in: bufio.NewReader(stdin), out: packetWriter{bufio.NewWriter(stdout)}, fetcher: newFetcher()}
	for _, dir := range dirs {
		f.dirs = append(f.dirs, Dir(dir))
	}
	err := f.greet()
	for err == nil {
		err = f.answer()
	}
	if errors.Is(err, errHungUp) {
		return nil
	}
	return err
}

type filter struct {
	in      *bufio.Reader
	out     packetWriter
	dirs    []Dir
	fetcher *fetcher
}

func (f filter) next() io.Reader { return &message{from: f.in} }

func (f filter) greet() error {
	for _, reply := range [][]string{{"git-filter-server", "version=2"}, {"capability=clean", "capability=smudge"}} {
		if _, err := io.Copy(io.Discard, f.next()); err != nil {
			return err
		}
		if err := f.out.send(reply...); err != nil {
			return err
		}
	}
	return nil
}

// answer converts one file. Git sends all of the file before it reads any of the answer.
func (f filter) answer() error {
	request, err := io.ReadAll(f.next())
	if err != nil {
		return err
	}
	converted, err := f.convert(string(request), f.next())
	if err != nil {
		return err
	}
	defer converted.Close()
	if err := f.out.send("status=success"); err != nil {
		return err
	}
	if _, err := io.Copy(f.out, converted); err != nil {
		return err
	}
	// The first message ends the content, and the second leaves the status as it is.
	return errors.Join(f.out.send(), f.out.send())
}

// convert takes a request, which has a line for each key=value.
func (f filter) convert(request string, content io.Reader) (io.ReadCloser, error) {
	if strings.HasPrefix(request, "command=clean\n") {
		return f.clean(content)
	}
	_, rest, _ := strings.Cut(request, "\npathname=")
	name, _, _ := strings.Cut(rest, "\n")
	return f.smudge(name, content)
}

// clean stores a file and returns its pointer. As in git-lfs, a pointer and an empty file stay as they are.
func (f filter) clean(content io.Reader) (io.ReadCloser, error) {
	start, err := io.ReadAll(io.LimitReader(content, MaxPointerSize))
	if err != nil {
		return nil, err
	}
	if _, isPointer := Parse(start); isPointer && len(start) < MaxPointerSize || len(start) == 0 {
		return io.NopCloser(bytes.NewReader(start)), nil
	}
	p, err := f.dirs[0].add(io.MultiReader(bytes.NewReader(start), content),
		func(p Pointer) (bool, error) { return f.find(p) < 0, nil })
	return io.NopCloser(strings.NewReader(p.Text())), err
}

// smudge returns the file that a blob points to, or else the blob.
func (f filter) smudge(name string, content io.Reader) (io.ReadCloser, error) {
	blob, err := io.ReadAll(content)
	if p, isPointer := Parse(blob); isPointer {
		if f.find(p) < 0 {
			f.fetcher.fetch(name, p, f.dirs[0])
		}
		if i := f.find(p); i >= 0 {
			return f.dirs[i].Open(p)
		}
	}
	return io.NopCloser(bytes.NewReader(blob)), err
}

// find returns the index of a directory that has the file, or -1.
func (f filter) find(p Pointer) int {
	return slices.IndexFunc(f.dirs, func(d Dir) bool { return d.Has(p) })
}
