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

// connection is one client. Its requests are handled in order, on the goroutine that reads them.
type connection struct {
	server   *Server
	rpc      *jsonrpc2.Conn
	admitted bool

	// handling is held during a request, so that no session opens after the client has left.
	handling sync.Mutex
	left     bool
	waiting  sync.WaitGroup
}

// later is the result of a method that has to wait, perhaps for the client's own next message.
type later func() (any, error)

type method func(params json.RawMessage) (any, error)

// Handle answers one request.
func (c *connection) Handle(ctx context.Context, rpc *jsonrpc2.Conn, request *jsonrpc2.Request) {
	c.handling.Lock()
	defer c.handling.Unlock()
	if request.Notif || c.left { // The only notices are cancellations of a wait, which cost nothing to finish.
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
	wait, mustWait := result.(later)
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
	if !c.admitted && name != "connect" {
		return nil, errors.New("AUTHENTICATION_REQUIRED: connect with the connection token first")
	}
	if handle := c.method(name); handle != nil {
		return handle(params)
	}
	var target sessionRef
	_ = json.Unmarshal(params, &target) // Without an ID, no session is found.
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
		"connect":             taking(c.connect),
		"ping":                taking(ping),
		"status.get":          taking(c.status),
		"auth.getStatus":      taking(authStatus),
		"models.list":         taking(listModels),
		"runtime.shutdown":    taking(c.shutdown),
		"session.create":      c.create,
		"session.resume":      c.resume,
		"session.detach":      taking(c.detach),
		"session.destroy":     taking(c.detach),
		"session.delete":      taking(c.delete),
		"session.list":        taking(c.list),
		"session.getMetadata": taking(c.metadata),
		"session.getLastId":   taking(c.lastID),
	}[name]
}

// method may be asked of a nil session, to learn whether there is one of that name.
func (s *session) method(name string) method {
	return map[string]method{
		"session.send":                        s.send,
		"session.sendAndWait":                 s.sendAndWait,
		"session.abort":                       taking(s.abort),
		"session.getMessages":                 taking(s.messages),
		"session.log":                         taking(s.note),
		"session.options.update":              s.updateOptions,
		"session.model.switchTo":              s.switchModel,
		"session.model.getCurrent":            taking(s.currentModel),
		"session.agent.list":                  taking(s.listAgents),
		"session.agent.getCurrent":            taking(s.currentAgent),
		"session.agent.select":                taking(s.selectAgent),
		"session.agent.deselect":              taking(s.deselectAgent),
		"session.tools.set":                   taking(s.setTools),
		"session.tools.handlePendingToolCall": taking(s.resolveTool),

		"session.permissions.handlePendingPermissionRequest": taking(s.resolvePermission),
	}[name]
}

func taking[P any](handle func(P) (any, error)) method {
	return func(raw json.RawMessage) (any, error) {
		var params P
		if err := json.Unmarshal(raw, &params); err != nil {
			return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: err.Error()}
		}
		return handle(params)
	}
}

type sessionRef struct{ SessionID string }

// notFound has the words that programs written for Copilot look for.
func notFound(id string) error {
	return &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: fmt.Sprint("Session not found: ", id)}
}

func (c *connection) connect(params struct{ Token string }) (any, error) {
	if c.server.Token != "" && subtle.ConstantTimeCompare([]byte(params.Token), []byte(c.server.Token)) != 1 {
		return nil, errors.New("AUTHENTICATION_FAILED: the connection token is wrong or missing")
	}
	c.admitted = true
	return object{"ok": true, "protocolVersion": protocolVersion, "version": c.server.Version}, nil
}

func (c *connection) notify(name string, params object) {
	_ = c.rpc.Notify(context.Background(), name, params) // It fails only when the client has gone.
}

func (c *connection) shutdown(struct{}) (any, error) {
	return later(func() (any, error) {
		c.closeOwn()
		return object{}, nil
	}), nil
}

func (c *connection) closeSessions() {
	c.handling.Lock()
	c.left = true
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
