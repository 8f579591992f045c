package firewall

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
)

const maxRecordedMethod, maxRecordedPath = 20, 1000

// Request is the record of one decision. A sandbox chose its method, host and path, so they are untrusted text.
type Request struct {
	Method, Scheme, Host string
	Port                 int
	// Path is escaped, and has no query.
	Path    string
	Allowed bool
	Reason  string
	// Suggestion is the narrowest sensible rule that would allow a blocked request.
	// It is empty for a private address, and where no rule would help.
	Suggestion string
	// PrivateRule is for a private address: the rule that would allow the request if an instance admin added it.
	PrivateRule string
}

// BlockedError is how a Client reports a block.
type BlockedError struct{ Request Request }

func (e *BlockedError) Error() string { return "blocked by Handoff's firewall: " + e.Request.Reason }

// gate checks, sends and records every request, for both sandboxes and the worker's own clients.
type gate struct {
	policy   Source
	record   func(Request)
	upstream *upstream
}

// RoundTrip sends the request if the policy allows it.
func (g gate) RoundTrip(original *http.Request) (*http.Response, error) {
	req := original.Clone(original.Context())
	req.Method = cmp.Or(req.Method, http.MethodGet)
	to, err := destination(req)
	var decision verdict
	if err != nil {
		decision.reason = err.Error()
	} else {
		decision = g.policy.Current().decide(to, req)
	}
	if !decision.allowed {
		closeBody(req)
		return nil, &BlockedError{g.report(req.Method, to, req.URL.EscapedPath(), decision)}
	}
	req.URL.Host = to.authority()
	req.Host = to.authority()
	response, err := g.upstream.send(req, decision.mayBePrivate)
	if errors.As(err, &privateAddressError{}) {
		return nil, &BlockedError{g.report(req.Method, to, req.URL.EscapedPath(), privateBlock(to))}
	}
	g.report(req.Method, to, req.URL.EscapedPath(), decision)
	return response, err
}

func destination(req *http.Request) (origin, error) {
	to, err := parseOrigin(req.URL.Scheme, req.URL.Host)
	if err != nil {
		return to, err
	}
	if req.URL.Opaque != "" || req.Method == http.MethodConnect {
		return to, errors.New("the request's target is not a path")
	}
	// A CDN or load balancer routes by the Host header, which could name a site that no rule allows.
	if named, err := parseOrigin(to.scheme, cmp.Or(req.Host, req.URL.Host)); err != nil || named != to {
		return to, errors.New("the Host header does not name " + to.authority())
	}
	return to, nil
}

func (g gate) report(method string, to origin, path string, decision verdict) Request {
	request := Request{
		Method:      clip(method, maxRecordedMethod),
		Scheme:      to.scheme,
		Host:        to.host,
		Port:        to.port,
		Path:        clip(path, maxRecordedPath),
		Allowed:     decision.allowed,
		Reason:      decision.reason,
		Suggestion:  decision.suggestion,
		PrivateRule: decision.privateRule,
	}
	if g.record != nil {
		g.record(request)
	}
	return request
}

func clip(ascii string, limit int) string { return strings.Clone(ascii[:min(len(ascii), limit)]) }
