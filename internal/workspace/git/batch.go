package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"
)

// batchLifetime limits how long a process keeps its caches, and holds deleted packs open.
const batchLifetime = time.Second

// batchProcess is a running git command that answers one query after another. Starting git costs as much as many
// queries, so tasks share these processes.
type batchProcess struct {
	command string
	expires time.Time
	queries io.Writer
	answers *bufio.Reader
	stop    func()
}

var idleProcesses struct {
	sync.Mutex
	all []*batchProcess
}

// withBatch calls ask with a process that runs the command. Unless ask fails, it must read the whole answer.
func (c command) withBatch(ctx context.Context, args []string, ask func(*batchProcess) error) error {
	s, err := c.borrow(args)
	if err != nil {
		return err
	}
	unwatch := context.AfterFunc(ctx, s.stop)
	err = ask(s)
	if !unwatch() {
		return context.Cause(ctx)
	}
	if err != nil {
		s.stop()
		return err
	}
	idleProcesses.Lock()
	idleProcesses.all = append(idleProcesses.all, s)
	idleProcesses.Unlock()
	if !time.Now().Before(s.expires) {
		s.stopIfIdle()
	}
	return nil
}

func (c command) borrow(args []string) (*batchProcess, error) {
	name := fmt.Sprintf("%q %q %q", c.dir, c.config, args)
	if s := takeIdle(func(s *batchProcess) bool { return s.command == name }); s != nil {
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
		if err == nil {
			err = io.ErrUnexpectedEOF
		}
		stdout.CloseWithError(err)
		stdin.Close()
	}()
	s := &batchProcess{
		command: name,
		expires: time.Now().Add(batchLifetime),
		queries: queries,
		answers: bufio.NewReader(answers),
		stop: func() {
			cancel()
			queries.Close()
			answers.Close()
		},
	}
	time.AfterFunc(batchLifetime, s.stopIfIdle)
	return s, nil
}

func takeIdle(wanted func(*batchProcess) bool) (s *batchProcess) {
	idleProcesses.Lock()
	defer idleProcesses.Unlock()
	if i := slices.IndexFunc(idleProcesses.all, wanted); i >= 0 {
		s = idleProcesses.all[i]
		idleProcesses.all = slices.Delete(idleProcesses.all, i, i+1)
	}
	return s
}

func (s *batchProcess) stopIfIdle() {
	if takeIdle(func(idle *batchProcess) bool { return idle == s }) != nil {
		s.stop()
	}
}
