package tool

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/picture"
)

const (
	largePageBytes = 96 << 10
	// maxCountedBytes is the size of the largest file that view reads to the end in order to count its lines.
	maxCountedBytes = 32 << 20
	maxDirEntries   = 500
)

// page is the part of a file to show.
type page struct {
	first, last      int
	bytes, lineBytes int
}

func (l *Local) view(in invocation) (string, error) {
	var args struct {
		Path  string `json:"path"`
		Range []int  `json:"view_range"`
		Large bool   `json:"forceReadLargeFiles"`
	}
	if err := in.decode(&args); err != nil {
		return "", err
	}
	want, err := newPage(args.Range, args.Large)
	if err != nil {
		return "", err
	}
	p, err := l.locate(args.Path)
	if err != nil {
		return "", err
	}
	file, info, err := p.open(os.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info.IsDir() {
		return listDirectory(p, file)
	}
	reader := bufio.NewReaderSize(file, 64<<10)
	// A short file gives fewer bytes, and a real error comes again below.
	start, _ := reader.Peek(sniffBytes)
	if picture.TypeOf(start) != "" && isBinary(start) { // A text may begin with GIF89a.
		return "", viewImage(in, args.Path, reader)
	}
	if err := p.requireText(start, info.Size()); err != nil {
		return "", err
	}
	if bytes.HasPrefix(start, []byte(byteOrderMark)) {
		_, _ = reader.Discard(len(byteOrderMark))
	}
	text, shown, err := want.read(in.ctx, reader, info.Size() <= maxCountedBytes)
	if err == nil {
		l.seen.add(p, info, shown)
	}
	return text, err
}

func newPage(lines []int, large bool) (page, error) {
	p := page{first: 1, last: math.MaxInt, bytes: pageBytes, lineBytes: maxLineBytes}
	if large {
		p.bytes = largePageBytes
		p.lineBytes = largePageBytes / 2
	}
	if len(lines) > 0 {
		p.first = max(1, lines[0])
	}
	if len(lines) > 1 && lines[1] != -1 {
		p.last = lines[1]
	}
	if len(lines) > 2 || p.last < p.first {
		return p, errors.New("view_range must be [first, last], counted from 1, where last is -1 or at least first")
	}
	return p, nil
}

func (p page) read(ctx context.Context, reader *bufio.Reader, countAll bool) (string, shownLines, error) {
	var text strings.Builder
	var line []byte
	var uncut []int
	total := 0
	shown := 0
	for countAll || total <= p.last {
		var err error
		line, err = nextLine(ctx, reader, line[:0], p.lineBytes+1)
		if errors.Is(err, io.EOF) {
			countAll = true
			break
		}
		if err != nil {
			return "", shownLines{}, err
		}
		total++
		if total < p.first || total > p.last {
			continue
		}
		numbered := numberedLine(total, string(line), p.lineBytes)
		if text.Len()+len(numbered) > p.bytes {
			p.last = shown
			continue
		}
		text.WriteString(numbered)
		shown = total
		if len(line) <= p.lineBytes {
			uncut = append(uncut, total)
		}
	}

	switch {
	case total == 0:
		return "[The file is empty.]", shownLines{}, nil
	case shown == 0:
		return "", shownLines{},
			fmt.Errorf("view_range starts at line %d, but the file ends at line %d", p.first, total)
	case !utf8.ValidString(text.String()):
		text.WriteString("[Not UTF-8: \uFFFD stands for other bytes. " +
			"edit keeps them, but old_str cannot include them.]\n")
	}
	if shown < total && countAll {
		fmt.Fprintf(&text, "[Lines %d-%d of %d. Next: view_range [%d, %d].]", p.first, shown, total, shown+1, total)
	} else if shown < total {
		fmt.Fprintf(&text, "[Lines %d-%d of a huge file. Next: view_range [%d, -1].]", p.first, shown, shown+1)
	}
	return text.String(), shownLines{uncut, total}, nil
}

// nextLine appends at most limit bytes of the next line to line, without its ending, and skips the rest.
func nextLine(ctx context.Context, reader *bufio.Reader, line []byte, limit int) ([]byte, error) {
	for ctx.Err() == nil {
		piece, more, err := reader.ReadLine()
		if errors.Is(err, io.EOF) && len(line) > 0 {
			return line, nil
		}
		line = append(line, piece[:min(len(piece), limit-len(line))]...)
		if !more {
			return line, err
		}
	}
	return nil, ctx.Err()
}

func listDirectory(p location, dir *os.File) (string, error) {
	entries, err := dir.ReadDir(-1)
	if err != nil {
		return "", p.explain(err)
	}
	if len(entries) == 0 {
		return "[The directory is empty.]", nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
		if entry.IsDir() {
			names[i] += "/"
		}
	}
	slices.Sort(names)
	text, shown := listing(names, maxDirEntries)
	if shown < len(names) {
		text += fmt.Sprintf("\n[First %d of %d entries. Use glob to find the others.]", shown, len(names))
	}
	return text, nil
}
