package sdkserver

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/handoff/handoff/internal/fault"
)

type object = map[string]any

// connection serves one client. Its requests are handled in order, on the goroutine that reads them.
type connection struct {
	server        *Server
	rpc           *jsonrpc2.Conn
	authenticated bool

	// handling is held during a request, so that no session can open after the client has disconnected.
	handling     sync.Mutex
	disconnected bool
	waiting      sync.WaitGroup
	// greeted means that the client has called connect. An SDK that does not, such as Java's, takes a ping's time only
	// as a number.
	greeted bool
}

// deferredResult is returned by a method that has to wait. It runs on its own goroutine, because it may be waiting for
// the client's next message.
type deferredResult func() (any, error)

type method func(params json.RawMessage) (any, error)

// Handle answers one request.
func (c *connection) Handle(ctx context.Context, rpc *jsonrpc2.Conn, request *jsonrpc2.Request) {
	c.handling.Lock()
	defer c.handling.Unlock()
	if request.Notif || c.disconnected {
		// The SDKs' only notification cancels a wait, and letting the wait finish costs nothing.
		return
	}
	if c.rpc == nil {
		c.rpc = rpc
	}
	params := json.RawMessage("{}")
	if request.Params != nil {
		params = *request.Params
	}
	result, err := catchPanic(func() (any, error) { return c.dispatch(request.Method, params) })
	wait, mustWait := result.(deferredResult)
	if err != nil || !mustWait {
		c.reply(ctx, request.ID, result, err)
		return
	}
	c.waiting.Go(func() {
		result, err := catchPanic(wait)
		c.reply(ctx, request.ID, result, err)
	})
}

// reply sends a request's result or error. Sending fails only when the client has gone, so that failure is ignored.
func (c *connection) reply(ctx context.Context, id jsonrpc2.ID, result any, err error) {
	if err == nil {
		_ = c.rpc.Reply(ctx, id, result)
		return
	}
	rpcErr, ok := errors.AsType[*jsonrpc2.Error](err)
	if !ok {
		rpcErr = &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: fault.Explain(err)}
	}
	_ = c.rpc.ReplyWithError(ctx, id, rpcErr)
}

func (c *connection) dispatch(name string, params json.RawMessage) (any, error) {
	if !c.authenticated && name != "connect" {
		return nil, errors.New("AUTHENTICATION_REQUIRED: connect with the connection token first")
	}
	if handle := c.method(name); handle != nil {
		return handle(params)
	}
	var target sessionRef
	_ = json.Unmarshal(params, &target) // On bad parameters the ID is empty, so no session is found.
	s := c.server.find(target.SessionID)
	handle := s.method(name)
	switch {
	case handle == nil:
		return nil, &jsonrpc2.Error{
			Code:    jsonrpc2.CodeMethodNotFound,
			Message: "Handoff does not support the method " + name,
		}
	case s == nil || s.client != c:
		return nil, notFound(target.SessionID)
	}
	s.touch()
	return handle(params)
}

func (c *connection) method(name string) method {
	return map[string]method{
		"connect":             withParams(c.connect),
		"ping":                withParams(c.ping),
		"status.get":          withParams(c.status),
		"auth.getStatus":      withParams(authStatus),
		"models.list":         withParams(listModels),
		"runtime.shutdown":    withParams(c.shutdown),
		"session.create":      c.create,
		"session.resume":      c.resume,
		"session.detach":      withParams(c.detach),
		"session.destroy":     withParams(c.detach),
		"session.delete":      withParams(c.delete),
		"session.list":        withParams(c.list),
		"session.getMetadata": withParams(c.metadata),
		"session.getLastId":   withParams(c.lastID),
	}[name]
}

// method returns the handler of a session method, or nil. s may be nil, to test whether the method exists.
func (s *session) method(name string) method {
	return map[string]method{
		"session.send":                        s.send,
		"session.sendAndWait":                 s.sendAndWait,
		"session.abort":                       withParams(s.abort),
		"session.getMessages":                 withParams(s.messages),
		"session.log":                         withParams(s.logMessage),
		"session.options.update":              s.updateOptions,
		"session.model.switchTo":              s.switchModel,
		"session.model.getCurrent":            withParams(s.currentModel),
		"session.agent.list":                  withParams(s.listAgents),
		"session.agent.getCurrent":            withParams(s.currentAgent),
		"session.agent.select":                withParams(s.selectAgent),
		"session.agent.deselect":              withParams(s.deselectAgent),
		"session.tools.set":                   withParams(s.setTools),
		"session.tools.handlePendingToolCall": withParams(s.resolveTool),

		"session.permissions.handlePendingPermissionRequest": withParams(s.resolvePermission),
	}[name]
}

// withParams adapts a handler that takes typed parameters to a method that takes JSON.
func withParams[P any](handle func(P) (any, error)) method {
	return func(raw json.RawMessage) (any, error) {
		var params P
		if err := json.Unmarshal(raw, &params); err != nil {
			return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: err.Error()}
		}
		return handle(params)
	}
}

type sessionRef struct{ SessionID string }

// notFound returns the error for an unknown session. Programs written for Copilot match its exact text.
func notFound(id string) error {
	return &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: fmt.Sprint("Session not found: ", id)}
}

func (c *connection) connect(params struct{ Token string }) (any, error) {
	c.greeted = true
	if c.server.Token != "" && subtle.ConstantTimeCompare([]byte(params.Token), []byte(c.server.Token)) != 1 {
		return nil, errors.New("AUTHENTICATION_FAILED: the connection token is wrong or missing")
	}
	c.authenticated = true
	return object{"ok": true, "protocolVersion": protocolVersion, "version": c.server.Version}, nil
}

func (c *connection) notify(name string, params object) {
	_ = c.rpc.Notify(context.Background(), name, params) // It fails only when the client has gone.
}

func (c *connection) shutdown(struct{}) (any, error) {
	return deferredResult(func() (any, error) {
		c.closeOwn()
		return object{}, nil
	}), nil
}

func (c *connection) closeSessions() {
	c.handling.Lock()
	c.disconnected = true
	c.handling.Unlock()
	c.closeOwn()
}

func (c *connection) closeOwn() {

	var closing sync.WaitGroup
	for _, s := range c.server.openSessions() {
		if s.client == c {
			closing.Go(func() { logPanic(s.close) })
		}
	}
	closing.Wait()
}
