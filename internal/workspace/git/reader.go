package git

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

// maxReadBytes bounds what reading one object holds in memory.
const maxReadBytes = 32 << 20

// object is a git object. The id of a missing object is empty.
type object struct {
	id, kind string
	size     int
	content  []byte
}

// describe returns an object without its content, or fs.ErrNotExist. It follows links that stay inside a tree.
func (m *Mirror) describe(ctx context.Context, name string) (object, error) {
	return m.lookUp(ctx, "info", name)
}

// read returns an object with its content, or ErrTooLarge.
func (m *Mirror) read(ctx context.Context, name string) (object, error) {
	return m.lookUp(ctx, "contents", name)
}

func (m *Mirror) lookUp(ctx context.Context, verb, name string) (found object, err error) {
	if name == "" || strings.ContainsAny(name, "\r\n\x00") {
		return found, fs.ErrNotExist
	}
	args := []string{"cat-file", "--batch-command", "--follow-symlinks"}
	err = command{dir: m.dir}.withBatch(ctx, args, func(s *batchProcess) (err error) {
		found, err = s.object(verb, name)
		return err
	})
	switch {
	// The git program is missing. Drop the error's type, or callers would think that the object is.
	case errors.Is(err, fs.ErrNotExist):
		return object{}, errors.New(err.Error())
	case err == nil && found.id == "":
		return object{}, fs.ErrNotExist
	}
	return found, err
}

func (s *batchProcess) object(verb, name string) (object, error) {
	_, _ = fmt.Fprintln(s.queries, verb, name) // If git has exited, the read below returns the reason.
	header, err := s.answers.ReadString('\n')
	if err != nil {
		return object{}, err
	}
	// The header is "ID KIND SIZE", or "NAME missing", or a word such as "dangling" and a size, followed by that many
	// bytes.
	fields := strings.Fields(header)
	size, notSized := strconv.Atoi(fields[len(fields)-1])
	switch {
	case notSized != nil:
		return object{}, nil //nolint:nilerr // It is missing.
	case len(fields) != 3:
		_, err = s.answers.Discard(size + 1)
		return object{}, err
	}
	found := object{id: fields[0], kind: fields[1], size: size}
	switch {
	case verb == "info":
		return found, nil
	case size > maxReadBytes:
		return found, ErrTooLarge
	}
	content := make([]byte, size+1)
	_, err = io.ReadFull(s.answers, content)
	found.content = content[:size]
	return found, err
}

// compare writes what `git diff-tree -r` says of two trees, or of the trees of two commits.
func (m *Mirror) compare(
	ctx context.Context, from, to string, output io.Writer, config [][2]string, flags ...string,
) error {
	before, beforeErr := m.TreeOf(ctx, from)
	after, afterErr := m.TreeOf(ctx, to)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return err
	}
	args := slices.Concat([]string{"diff-tree", "--stdin", "-r"}, flags)
	return command{dir: m.dir, config: config}.withBatch(ctx, args, func(s *batchProcess) error {
		// git echoes the pair before the diff, and echoes the random line after it, which marks the end.
		pair := before + " " + after + "\n"
		end := "-" + rand.Text() + "\n"
		_, _ = io.WriteString(s.queries, pair+end) // If git has exited, the read below returns the reason.
		first, err := s.answers.ReadString('\n')
		if err != nil {
			return err
		}
		if first != pair {
			return fmt.Errorf("git could not compare the trees %s and %s", before, after)
		}
		return s.copyUntil(output, []byte(end))
	})
}

// copyUntil copies git's output up to the end marker, which it leaves out.
func (s *batchProcess) copyUntil(output io.Writer, end []byte) error {
	for {
		if _, err := s.answers.Peek(len(end)); err != nil {
			return err
		}
		arrived, _ := s.answers.Peek(s.answers.Buffered())
		text, isLast := bytes.CutSuffix(arrived, end)
		used := len(arrived)
		if !isLast { // Hold back the last bytes, which may be the start of the marker.
			used -= len(end) - 1
			text = arrived[:used]
		}
		_, err := output.Write(text)
		_, _ = s.answers.Discard(used)
		if err != nil || isLast {
			return err
		}
	}
}
