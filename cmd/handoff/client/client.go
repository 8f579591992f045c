// Package client is the command line's side of a Handoff server. It calls the API, and runs git in the checkout that a
// person delegates from.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// requestTimeout is long because the server fetches the repository when a submission names an agent.
	requestTimeout = 2 * time.Minute
	// timePerMebibyte is added for sending attachments.
	timePerMebibyte = 2 * time.Second
	maxRedirects    = 5
	fixURL          = "Set HANDOFF_URL to the server's address, such as https://handoff.example.com."
)

// ErrUnauthorized means that the token is missing, or that the server does not know it.
var ErrUnauthorized = errors.New("HANDOFF_TOKEN must be an API token of this server")

// Refusal is an error response from the server.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// Refused reports whether err means that the server certainly did not act, and that a retry would not help.
func Refused(err error) bool {
	if errors.Is(err, ErrUnauthorized) {
		return true
	}
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Status < http.StatusInternalServerError && refusal.Status != http.StatusTooManyRequests
}

// Client calls one server as one person.
type Client struct {
	address, token string
	http           *http.Client
}

// New checks the address and the token. It sends no request.
func New(address, token string) (*Client, error) {
	server, err := url.Parse(address)
	switch {
	case address == "":
		return nil, fault.Permanent(fixURL, "no server is set")
	case err != nil || server.Hostname() == "" || server.User != nil || strings.ContainsAny(address, "?#") ||
		server.Scheme != "https" && server.Scheme != "http":
		return nil, fault.Permanent(fixURL, "HANDOFF_URL is not a server's address")
	case server.Scheme == "http" && !untrusted.IsLoopback(server.Hostname()):
		return nil, fault.Permanent("Use https, or a tunnel to 127.0.0.1.",
			"plain http would show the token to the network on its way to %s", server.Host)
	case token == "" || strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }):
		return nil, ErrUnauthorized
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if server.Scheme == "http" {
		transport.Proxy = nil // A proxy could read the token.
	}
	return &Client{
		address: strings.TrimRight(address, "/"),
		token:   token,
		http:    &http.Client{Transport: transport, CheckRedirect: stayOnServer},
	}, nil
}

// stayOnServer follows a redirect only within the same origin. net/http alone would also send the token to another
// port, scheme or subdomain.
func stayOnServer(next *http.Request, via []*http.Request) error {
	first := via[0]
	sameOrigin := next.URL.Scheme == first.URL.Scheme && next.URL.Host == first.URL.Host
	if !sameOrigin || next.Method != first.Method || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// send returns the body of a successful response, which the caller must close.
func (c *Client) send(ctx context.Context, method, path, accept string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.address+"/api"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + c.token},
		"Accept":        {accept},
		"Content-Type":  {"application/json"},
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, &fault.Fault{
			Kind: fault.Transient, Err: fmt.Errorf("reaching %s: %w", c.address, errors.Unwrap(err)),
			Fix: "Check HANDOFF_URL, and that the server is running.",
		}
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	return nil, c.refusalIn(response)
}

func (c *Client) refusalIn(response *http.Response) error {
	if response.StatusCode == http.StatusUnauthorized {
		return fmt.Errorf("%s refused the token: %w", c.address, ErrUnauthorized)
	}
	if target, err := response.Location(); err == nil {
		message := fmt.Sprintf("%s redirects to %s://%s, and the token does not follow. %s",
			c.address, target.Scheme, target.Host, fixURL)
		return &Refusal{response.StatusCode, message}
	}
	var problem struct{ Message string }
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&problem) != nil || problem.Message == "" {
		problem.Message = fmt.Sprintf("%s answered %s. Check HANDOFF_URL, and that the server is running.", c.address,
			response.Status)
	}
	return &Refusal{response.StatusCode, problem.Message}
}

func (c *Client) call(ctx context.Context, method, path string, body []byte, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout+time.Duration(len(body)>>20)*timePerMebibyte)
	defer cancel()
	content, err := c.send(ctx, method, path, "application/json", body)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := json.NewDecoder(content).Decode(answer); err != nil {
		return fmt.Errorf("reading the answer of %s, which may not be a Handoff server: %w", c.address, err)
	}
	return nil
}

func (c *Client) get(ctx context.Context, path string, answer any) error {
	return c.call(ctx, http.MethodGet, path, nil, answer)
}

func (c *Client) post(ctx context.Context, path string, body, answer any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return c.call(ctx, http.MethodPost, path, encoded, answer)
}
