package git

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// readerLife bounds what a reader caches, and how long it holds packs that were deleted.
	readerLife = time.Second
	// maxReadBytes bounds what reading one object holds in memory.
	maxReadBytes = 32 << 20
)

// object is what git knows by a name.
type object struct {
	id, kind string
	size     int
	content  []byte
}

// reader is a git process that looks objects up. Starting one costs as much as a hundred answers, so tasks share them.
type reader struct {
	dir     string
	retires time.Time
	queries io.Writer
	answers *bufio.Reader
	stop    func()
}

var idleReaders struct {
	sync.Mutex
	all []*reader
}

// describe returns an object without its content, or fs.ErrNotExist. It follows links that stay inside a tree.
func (m *Mirror) describe(ctx context.Context, name string) (object, error) {
	return m.lookUp(ctx, name, false)
}

// read is describe with the content, or else ErrTooLarge.
func (m *Mirror) read(ctx context.Context, name string) (object, error) {
	return m.lookUp(ctx, name, true)
}

func (m *Mirror) lookUp(ctx context.Context, name string, withContent bool) (object, error) {
	if strings.ContainsAny(name, "\r\n\x00") {
		return object{}, fs.ErrNotExist
	}
	r, err := borrowReader(m.dir)
	if err != nil {
		return object{}, err
	}
	unwatch := context.AfterFunc(ctx, r.stop)
	found, err := r.ask(name, withContent)
	if !unwatch() || err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.stop()
		return object{}, cmp.Or(context.Cause(ctx), err)
	}
	r.giveBack()
	return found, err
}

func borrowReader(dir string) (*reader, error) {
	if r := takeIdle(func(r *reader) bool { return r.dir == dir }); r != nil {
		return r, nil
	}
	stdin, queries, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	answers, stdout := io.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		_, err := command{dir: dir, input: stdin, stdout: stdout}.run(ctx, "cat-file", "--batch-command", "--follow-symlinks")
		stdout.CloseWithError(err)
		stdin.Close()
	}()
	r := &reader{dir: dir, retires: time.Now().Add(readerLife), queries: queries, answers: bufio.NewReader(answers), stop: func() {
		cancel()
		queries.Close()
		answers.Close()
	}}
	time.AfterFunc(readerLife, r.retireIfIdle)
	return r, nil
}

func takeIdle(wanted func(*reader) bool) (r *reader) {
	idleReaders.Lock()
	defer idleReaders.Unlock()
	if i := slices.IndexFunc(idleReaders.all, wanted); i >= 0 {
		r, idleReaders.all = idleReaders.all[i], slices.Concat(idleReaders.all[:i], idleReaders.all[i+1:])
	}
	return r
}

func (r *reader) giveBack() {
	idleReaders.Lock()
	idleReaders.all = append(idleReaders.all, r)
	idleReaders.Unlock()
	if !time.Now().Before(r.retires) {
		r.retireIfIdle()
	}
}

func (r *reader) retireIfIdle() {
	if takeIdle(func(idle *reader) bool { return idle == r }) != nil {
		r.stop()
	}
}

// ask leaves the reader fit for another question only if it returns nil or fs.ErrNotExist.
func (r *reader) ask(name string, withContent bool) (found object, err error) {
	verb := "info"
	if withContent {
		verb = "contents"
	}
	_, _ = fmt.Fprintln(r.queries, verb, name) // If git has ended, its answer says why.
	header, err := r.answers.ReadString('\n')
	if err != nil {
		return found, fmt.Errorf("reading an object: %v", err) //nolint:errorlint // A git that is not installed must not pass for an object that is missing.
	}
	// "ID KIND SIZE"; "dangling SIZE" and the like, then that many bytes; or "NAME missing" alone.
	fields := strings.Fields(header)
	if found.size, err = strconv.Atoi(fields[len(fields)-1]); err != nil {
		return found, fs.ErrNotExist
	}
	if len(fields) != 3 {
		_, err = r.answers.Discard(found.size + 1)
		return found, cmp.Or(err, fs.ErrNotExist)
	}
	if found.id, found.kind = fields[0], fields[1]; !withContent {
		return found, nil
	}
	if found.size > maxReadBytes {
		return found, ErrTooLarge
	}
	content := make([]byte, found.size+1)
	_, err = io.ReadFull(r.answers, content)
	found.content = content[:found.size]
	return found, err
}
