package git

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"
)

// servantLife bounds what a servant caches, and how long it holds packs that were deleted.
const servantLife = time.Second

// servant is a git process that answers one question after another. Starting it costs as much as many answers, so tasks share it.
type servant struct {
	command string
	retires time.Time
	queries io.Writer
	answers *bufio.Reader
	stop    func()
}

var idleServants struct {
	sync.Mutex
	all []*servant
}

// consult lends a servant that runs the command. Unless ask returns an error, it must have read the whole answer.
func (c command) consult(ctx context.Context, args []string, ask func(*servant) error) error {
	s, err := c.borrow(args)
	if err != nil {
		return err
	}
	unwatch := context.AfterFunc(ctx, s.stop)
	if err := ask(s); !unwatch() || err != nil {
		s.stop()
		return cmp.Or(context.Cause(ctx), err)
	}
	idleServants.Lock()
	idleServants.all = append(idleServants.all, s)
	idleServants.Unlock()
	if !time.Now().Before(s.retires) {
		s.retireIfIdle()
	}
	return nil
}

func (c command) borrow(args []string) (*servant, error) {
	name := fmt.Sprintf("%q %q %q", c.dir, c.config, args)
	if s := takeIdle(func(s *servant) bool { return s.command == name }); s != nil {
		return s, nil
	}
	stdin, queries, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	answers, stdout := io.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	c.input = stdin
	c.stdout = stdout
	go func() {
		_, err := c.run(ctx, args...)
		stdout.CloseWithError(cmp.Or(err, io.ErrUnexpectedEOF))
		stdin.Close()
	}()
	s := &servant{
		command: name,
		retires: time.Now().Add(servantLife),
		queries: queries,
		answers: bufio.NewReader(answers),
		stop: func() {
			cancel()
			queries.Close()
			answers.Close()
		},
	}
	time.AfterFunc(servantLife, s.retireIfIdle)
	return s, nil
}

func takeIdle(wanted func(*servant) bool) (s *servant) {
	idleServants.Lock()
	defer idleServants.Unlock()
	if i := slices.IndexFunc(idleServants.all, wanted); i >= 0 {
		s = idleServants.all[i]
		idleServants.all = slices.Delete(idleServants.all, i, i+1)
	}
	return s
}

func (s *servant) retireIfIdle() {
	if takeIdle(func(idle *servant) bool { return idle == s }) != nil {
		s.stop()
	}
}
