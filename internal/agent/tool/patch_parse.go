package tool

import (
	"errors"
	"fmt"
	"strings"
)

// The lines that structure a patch, in the format that OpenAI's models are trained on.
const (
	beginPatch = "*** Begin Patch"
	endPatch   = "*** End Patch"
	addFile    = "*** Add File:"
	deleteFile = "*** Delete File:"
	updateFile = "*** Update File:"
	moveTo     = "*** Move to:"
	endOfFile  = "*** End of File"
)

// filePatch is the part of a patch for one file.
type filePatch struct {
	// kind is addFile, deleteFile or updateFile.
	kind         string
	path, moveTo string
	// An added file has one hunk, with only new lines.
	hunks []hunk
}

// hunk replaces one run of lines. Its context lines are in both before and after.
type hunk struct {
	// anchors are lines that come before the run, such as the first line of its function.
	anchors       []string
	before, after []string
	atEnd         bool
}

func (h *hunk) isEmpty() bool { return len(h.before)+len(h.after) == 0 }

func linesText(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// texts returns the lines of all hunks, as they were and as they will be.
func (f *filePatch) texts() (before, after string) {
	for _, h := range f.hunks {
		before += linesText(h.before)
		after += linesText(h.after)
	}
	return before, after
}

func decodePatch(in invocation) ([]*filePatch, error) {
	var args struct {
		Input string `json:"input"`
	}
	if err := in.decode(&args); err != nil {
		return nil, err
	}
	if args.Input == "" {
		return nil, missing("input")
	}
	return parsePatch(args.Input)
}

func parsePatch(patch string) (files []*filePatch, _ error) {
	body, begins := strings.CutPrefix(strings.TrimSpace(withLF(patch)), beginPatch)
	body, ends := strings.CutSuffix(body, endPatch)
	if !begins || !ends {
		return nil, fmt.Errorf("a patch starts with the line %q and ends with the line %q", beginPatch, endPatch)
	}
	// Blank lines before a line of structure are only spacing, so they are held until a line of content follows.
	blanks := 0
	for i, line := range strings.Split(body, "\n") {
		var err error
		switch f := fileHeader(line); {
		case line == "":
			blanks++
			continue
		case f != nil:
			files = append(files, f)
		case len(files) == 0:
			err = fmt.Errorf("start with %q, %q or %q", updateFile, addFile, deleteFile)
		default:
			err = files[len(files)-1].addLine(line, blanks)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d of the patch, %.80q: %w", i+1, line, err)
		}
		blanks = 0
	}
	if len(files) == 0 {
		return nil, errors.New("the patch names no file")
	}
	return files, nil
}

func fileHeader(line string) *filePatch {
	for _, kind := range []string{addFile, deleteFile, updateFile} {
		if path, ok := strings.CutPrefix(line, kind); ok {
			return &filePatch{kind: kind, path: strings.TrimSpace(path), hunks: make([]hunk, 1)}
		}
	}
	return nil
}

// addLine takes the next line of the file's part, which follows the given number of blank lines.
func (f *filePatch) addLine(line string, blanks int) error {
	h := &f.hunks[len(f.hunks)-1]
	switch {
	case f.kind == deleteFile:
		return errors.New("nothing follows the name of a deleted file")
	case f.kind == addFile && line[0] != '+':
		return errors.New("each line of an added file starts with +")
	case strings.HasPrefix(line, moveTo):
		f.moveTo = strings.TrimSpace(line[len(moveTo):])
	case strings.TrimSpace(line) == endOfFile && line[0] == '*':
		h.atEnd = true
	case strings.HasPrefix(line, "@@"):
		f.startHunk(strings.TrimSpace(line[2:]))
	case strings.ContainsAny(line[:1], " +-"):
		if !h.isEmpty() {
			h.before = append(h.before, make([]string, blanks)...)
			h.after = append(h.after, make([]string, blanks)...)
		}
		if line[0] != '+' {
			h.before = append(h.before, line[1:])
		}
		if line[0] != '-' {
			h.after = append(h.after, line[1:])
		}
	default:
		return errors.New("start each line with a space, + or -")
	}
	return nil
}

func (f *filePatch) startHunk(anchor string) {
	if !f.hunks[len(f.hunks)-1].isEmpty() {
		f.hunks = append(f.hunks, hunk{})
	}
	// Models also write a unified diff's line numbers here, which are not a line of the file.
	if strings.HasPrefix(anchor, "-") && strings.Contains(anchor, "@@") {
		return
	}
	if anchor != "" {
		h := &f.hunks[len(f.hunks)-1]
		h.anchors = append(h.anchors, anchor)
	}
}
