package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	// maxHunkBytes is the size at which a hunk is cut into pieces, so that a huge file is never in memory whole.
	maxHunkBytes = 1 << 20
	// hunkOverlap is how much of a piece the next one repeats, so that a cut hides nothing shorter than this.
	hunkOverlap = 128 << 10
)

// Hunk is a changed part of a file, or a piece of a large one.
type Hunk struct {
	Path string
	// Line is where After starts in the new file.
	Line          int
	Before, After string
}

// EachHunk calls visit with each part of a file to which one tree adds lines, binary files included. A hunk has up to
// around unchanged lines on both sides.
func (m *Mirror) EachHunk(ctx context.Context, from, to string, around int, visit func(Hunk) error) error {
	patch, output := io.Pipe()
	defer patch.Close()
	go func() {
		unified := "-U" + strconv.Itoa(around)
		output.CloseWithError(m.compare(ctx, from, to, output, nil, "-p", "-M", "-D", unified, "--text",
			"--no-ext-diff", "--no-textconv"))
	}()
	r := hunkReader{patch: bufio.NewReaderSize(patch, 64<<10), visit: visit}
	return r.read()
}

// hunkReader parses a patch as it arrives.
type hunkReader struct {
	patch *bufio.Reader
	visit func(Hunk) error

	path          string
	line          int
	before, after []byte
	// inHunk tells a file's header from an added line that starts with "++". hasAdded means that after has added text.
	inHunk, hasAdded bool
}

func (r *hunkReader) read() error {
	var kind byte // The first byte of the current line.
	for continued := false; ; {
		text, err := r.patch.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return r.endHunk()
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		if !continued {
			kind = text[0]
		}
		isBody := r.inHunk && strings.IndexByte(" +-\\", kind) >= 0
		var problem error
		switch {
		case isBody && continued:
			problem = r.add(kind, text)
		case isBody:
			problem = r.add(kind, text[1:])
		case !continued:
			problem = r.header(strings.TrimRight(string(text), "\t\n"))
		}
		if problem != nil {
			return problem
		}
		continued = err != nil // The line is longer than the buffer.
	}
}

func (r *hunkReader) header(line string) error {
	if err := r.endHunk(); err != nil {
		return err
	}
	r.inHunk = strings.HasPrefix(line, "@@ ")
	if r.inHunk {
		_, newRange, _ := strings.Cut(line, " +")
		_, err := fmt.Sscanf(newRange, "%d", &r.line)
		return err
	}
	if name, ok := strings.CutPrefix(line, "+++ "); ok {
		if unquoted, err := strconv.Unquote(name); err == nil {
			name = unquoted
		}
		r.path = strings.TrimPrefix(name, "b/")
	}
	return nil
}

func (r *hunkReader) add(kind byte, text []byte) error {
	if (kind == ' ' || kind == '-') && len(r.before) < maxHunkBytes {
		r.before = append(r.before, text...)
	}
	if kind == ' ' || kind == '+' {
		r.after = append(r.after, text...)
	}
	r.hasAdded = r.hasAdded || kind == '+'
	if len(r.after) < maxHunkBytes {
		return nil
	}
	err := r.emit()
	dropped := len(r.after) - hunkOverlap
	r.line += bytes.Count(r.after[:dropped], []byte("\n"))
	r.after = append(r.after[:0], r.after[dropped:]...)
	return err
}

func (r *hunkReader) endHunk() error {
	err := r.emit()
	r.before = r.before[:0]
	r.after = r.after[:0]
	r.hasAdded = false
	return err
}

func (r *hunkReader) emit() error {
	if !r.hasAdded {
		return nil
	}
	return r.visit(Hunk{Path: r.path, Line: r.line, Before: string(r.before), After: string(r.after)})
}
