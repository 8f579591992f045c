package browser

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
)

// maxMessageBytes bounds a message from the browser, which runs in the sandbox and is not trusted.
const maxMessageBytes = 32 << 20

type object = map[string]any

// message is a reply or an event of the Chrome DevTools Protocol.
type message struct {
	ID        int
	SessionID string
	Method    string
	Params    json.RawMessage
	Result    json.RawMessage
	Error     *struct{ Message string }
}

// devtools is a connection to Chromium's --remote-debugging-pipe, on which each message is JSON and a zero byte.
type devtools struct {
	pipe io.ReadWriteCloser
	// ended is closed when the browser has gone, and cause then says how.
	ended chan struct{}
	cause error

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan message
}

func newDevtools(pipe io.ReadWriteCloser) *devtools {
	return &devtools{pipe: pipe, ended: make(chan struct{}), waiting: map[int]chan message{}}
}

// read delivers replies and events until the browser ends. onEvent must not wait for a reply.
func (d *devtools) read(onEvent func(message)) {
	defer close(d.ended)
	defer d.pipe.Close()
	messages := bufio.NewScanner(d.pipe)
	messages.Buffer(nil, maxMessageBytes)
	messages.Split(func(data []byte, _ bool) (int, []byte, error) {
		if text, _, isWhole := bytes.Cut(data, []byte{0}); isWhole {
			return len(text) + 1, text, nil
		}
		return 0, nil, nil
	})
	for messages.Scan() {
		var m message
		if json.Unmarshal(messages.Bytes(), &m) != nil {
			continue
		}
		if m.Method != "" {
			onEvent(m)
		} else if reply := d.stopWaiting(m.ID); reply != nil {
			reply <- m
		}
	}
	d.cause = messages.Err()
	if d.cause == nil {
		d.cause = io.EOF
	}
}

func (d *devtools) stopWaiting(id int) chan message {
	d.mu.Lock()
	defer d.mu.Unlock()
	defer delete(d.waiting, id)
	return d.waiting[id]
}

func (d *devtools) hasEnded() bool {
	select {
	case <-d.ended:
		return true
	default:
		return false
	}
}

// send sends a command, and does not wait for its reply.
func (d *devtools) send(session, method string, params object) {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = d.call(ended, session, method, params, nil)
}

// call sends a command to a tab's session, or to the browser if session is empty. result may be nil.
func (d *devtools) call(ctx context.Context, session, method string, params object, result any) error {
	reply := make(chan message, 1)
	d.mu.Lock()
	d.lastID++
	id := d.lastID
	d.waiting[id] = reply
	d.mu.Unlock()
	defer d.stopWaiting(id)

	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  object `json:"params,omitempty"`
	}{id, session, method, params})
	if err != nil {
		return err
	}
	_, _ = d.pipe.Write(append(command, 0)) // If the browser has ended, reading tells why.
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-d.ended:
		return fmt.Errorf("the browser ended: %w", d.cause)
	case m := <-reply:
		if m.Error != nil {
			return errors.New(m.Error.Message)
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	}
}
