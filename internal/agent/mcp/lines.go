package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff/handoff/internal/fault"
)

// lineStream is a transport with one JSON-RPC message on each line. Unlike the SDK's transport, it skips lines that are
// not messages, and a write can be cancelled if the server has stopped reading.
type lineStream struct {
	reader   *bufio.Reader
	outgoing chan []byte
	closed   chan struct{}
	close    func() error
}

func newLineStream(stream io.ReadWriteCloser) *lineStream {
	l := &lineStream{
		reader:   bufio.NewReaderSize(stream, 64<<10),
		outgoing: make(chan []byte),
		closed:   make(chan struct{}),
	}
	l.close = sync.OnceValue(func() error {
		close(l.closed)
		return stream.Close()
	})
	go func() {
		for {
			select {
			case line := <-l.outgoing:
				// The error is dropped, because Read reports better how the process ended.
				_ = fault.CatchPanic(func() error {
					_, err := stream.Write(line)
					return err
				})
			case <-l.closed:
				return
			}
		}
	}()
	return l
}

func (l *lineStream) Connect(context.Context) (sdk.Connection, error) { return l, nil }
func (l *lineStream) SessionID() string                               { return "" }
func (l *lineStream) Close() error                                    { return l.close() }

func (l *lineStream) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	select {
	case l.outgoing <- append(line, '\n'):
		return nil
	case <-l.closed:
		return errHungUp
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *lineStream) Read(context.Context) (jsonrpc.Message, error) {
	for {
		line, err := l.objectLine()
		if len(line) > 0 {
			if message, decodeErr := jsonrpc.DecodeMessage(line); decodeErr == nil {
				return message, nil
			}
		}
		if err != nil {
			return nil, err
		}
	}
}

// objectLine reads a line and returns it from its first brace, because a server may print a prompt with no
// newline before a message.
func (l *lineStream) objectLine() (line []byte, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = l.reader.ReadSlice('\n')
		if len(line) == 0 {
			start := bytes.IndexByte(part, '{')
			if start < 0 {
				continue
			}
			part = part[start:]
		}
		if len(line)+len(part) > maxMessageBytes {
			return nil, errTooLarge
		}
		line = append(line, part...)
	}
	return line, err
}
