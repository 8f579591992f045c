package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	defaultStartLimit = 30 * time.Second
	defaultCallLimit  = 2 * time.Minute
	maxRestarts       = 3 // The limit on restarts in a row with no answered call between them.
)

var errClosed = errors.New("it was shut down")

// Server is one MCP server, started on first need. It is safe for concurrent use.
type Server struct {
	Name    string
	Purpose string // Set if the server is deferred until it is used.

	config repoconfig.MCPServer
	pool   *Pool
	// Starting runs under lifetime rather than a caller's context, because one caller may give up while
	// others still wait.
	lifetime context.Context
	end      context.CancelCauseFunc
	running  sync.WaitGroup

	// These fields are set by the first attempt to start the server.
	spec      Spec
	callLimit time.Duration
	// instructions is what the server says about using its tools.
	instructions string

	// outdated means that the server's tools may differ from catalog. refreshing is held while they are listed again.
	outdated   atomic.Bool
	refreshing sync.Mutex
	catalog    atomic.Pointer[catalog]

	mu            sync.Mutex
	first, latest *attempt
	restarts      int
}

// attempt is one attempt to start or restart the server. connection and err are set when done closes.
type attempt struct {
	done       chan struct{}
	connection *connection
	err        error
}

func (a *attempt) wait(ctx context.Context) (*connection, error) {
	select {
	case <-a.done:
		return a.connection, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// failure returns why the attempt or its connection failed. It is nil while the attempt is running or the
// connection works.
func (a *attempt) failure() error {
	select {
	case <-a.done:
		if a.err != nil {
			return a.err
		}
		return a.connection.failure()
	default:
		return nil
	}
}

func newServer(config repoconfig.MCPServer, pool *Pool) *Server {
	s := &Server{Name: config.Name, config: config, pool: pool}
	s.lifetime, s.end = context.WithCancelCause(context.Background())
	return s
}

// Tools starts the server on the first call, and returns the tools that its configuration allows, sorted by name. An
// error says why the server is unavailable.
func (s *Server) Tools(ctx context.Context) ([]Tool, error) {
	s.mu.Lock()
	if s.first == nil {
		s.first = s.begin(s.start)
		s.latest = s.first
	}
	s.mu.Unlock()
	if _, err := s.first.wait(ctx); err != nil {
		return nil, err
	}
	return slices.Clone(s.catalog.Load().tools), nil
}

// Omitted says which tools were left out, and why. Call it after [Server.Tools] has succeeded.
func (s *Server) Omitted() []string { return slices.Clone(s.catalog.Load().omitted) }

// Instructions returns the server's advice on its tools, or "". Call it after [Server.Tools] has succeeded.
func (s *Server) Instructions() string { return s.instructions }

// begin runs start in the background, and later closes the connection when its lifetime ends. The caller
// must hold s.mu.
func (s *Server) begin(start func() (*connection, error)) *attempt {
	a := &attempt{done: make(chan struct{})}
	a.err = context.Cause(s.lifetime)
	if a.err != nil {
		close(a.done)
		return a
	}
	s.running.Go(func() {
		a.err = fault.CatchPanic(func() (err error) {
			a.connection, err = start()
			return err
		})
		close(a.done)
		if a.err == nil {
			<-a.connection.lifetime.Done()
			// CatchPanic logs a panic, and no caller is left to tell.
			_ = fault.CatchPanic(func() error {
				a.connection.close()
				return nil
			})
		}
	})
	return a
}

func (s *Server) start() (*connection, error) {
	s.spec.Config = s.config
	if s.pool.Prepare != nil {
		var err error
		s.spec, err = s.pool.Prepare(s.lifetime, s.config)
		if err != nil {
			return nil, err
		}
	}
	s.callLimit = cmp.Or(s.spec.Config.Timeout, defaultCallLimit)
	return s.connect(func(ctx context.Context, c *connection) error {
		said := s.pool.clean(c.session.InitializeResult().Instructions)
		s.instructions = untrusted.Clip(strings.TrimSpace(said), maxDescriptionBytes)
		listed, err := listTools(ctx, c.session, s.config, s.pool.clean)
		s.catalog.Store(&listed)
		return err
	})
}

// restart reconnects. It keeps the list of tools unless the server says that its list can change.
func (s *Server) restart() (*connection, error) {
	return s.connect(func(_ context.Context, c *connection) error {
		c.suspectChange()
		return nil
	})
}

// connect opens a new connection. It tries the next protocol version only if the server refuses the previous one.
func (s *Server) connect(then func(context.Context, *connection) error) (*connection, error) {
	limit := cmp.Or(s.spec.Config.Timeout, defaultStartLimit)
	ctx, cancel := context.WithTimeoutCause(s.lifetime, limit, fmt.Errorf("it did not start within %s", limit))
	defer cancel()
	var c *connection
	var err error
	for _, version := range protocolVersions {
		c = newConnection(s.lifetime, s.spec, s.pool.clean)
		c.toolsChanged = func() { s.outdated.Store(true) }
		err = c.open(ctx, version, then)
		if err == nil {
			return c, nil
		}
		reason := err
		if ctx.Err() != nil {
			reason = context.Cause(ctx)
		} else if failure := c.failure(); failure != nil {
			reason = failure
		}
		c.close()
		tryNext := refusesVersion(err)
		err = errors.New(c.explain(reason))
		if !tryNext {
			break
		}
	}
	return nil, err
}

// connection returns the current connection. If that is known to be broken, it restarts the server first.
func (s *Server) connection(ctx context.Context) (*connection, error) {
	s.mu.Lock()
	latest := s.latest
	if failure := latest.failure(); failure != nil {
		if latest.connection != nil {
			latest.connection.end(failure)
		}
		// A remote server has no limit on restarts, because reconnecting is cheap and an outage may end.
		if s.restarts >= maxRestarts && !s.spec.isRemote() {
			s.mu.Unlock()
			return nil, fmt.Errorf("it was restarted %d times and keeps failing", maxRestarts)
		}
		s.restarts++
		latest = s.begin(s.restart)
		s.latest = latest
	}
	s.mu.Unlock()
	return latest.wait(ctx)
}

// Call runs a tool, and never retries it. meta, if set, is the request's _meta. Call returns an error only if ctx ends.
// Any other failure is returned as a failed Result.
func (s *Server) Call(
	ctx context.Context, serverTool string, arguments json.RawMessage, meta map[string]any,
) (Result, error) {
	result, err := s.call(ctx, serverTool, arguments, meta)
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	}
	return Result{Text: fmt.Sprintf("The call to MCP server %s failed: %s", s.Name, err), Failed: true}, nil
}

func (s *Server) call(
	ctx context.Context, serverTool string, arguments json.RawMessage, meta map[string]any,
) (Result, error) {
	tools, err := s.Tools(ctx)
	if err != nil {
		return Result{}, err
	}
	if !slices.ContainsFunc(tools, func(tool Tool) bool { return tool.ServerTool == serverTool }) {
		return Result{}, fmt.Errorf("it offers no tool %.100q", serverTool)
	}
	if text := strings.TrimSpace(string(arguments)); text == "" || text == "null" {
		arguments = json.RawMessage("{}")
	} else if text[0] != '{' || !json.Valid(arguments) {
		return Result{}, errors.New("the arguments are not a JSON object")
	}
	c, err := s.connection(ctx)
	if err != nil {
		return Result{}, err
	}
	answer, err := c.call(ctx, s.callLimit, &sdk.CallToolParams{Name: serverTool, Arguments: arguments, Meta: meta})
	if err != nil {
		return Result{}, errors.New(c.explain(err))
	}
	if s.spec.isRemote() { // No stream is kept open for such a server's notifications.
		c.suspectChange()
	}
	s.mu.Lock()
	s.restarts = 0
	s.mu.Unlock()
	return resultOf(answer, s.pool.clean), nil
}

func (s *Server) close() {
	s.mu.Lock()
	s.end(errClosed)
	s.mu.Unlock()
	s.running.Wait()
}
