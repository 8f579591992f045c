package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func (s Spec) isRemote() bool {
	return s.InProcess == nil && (s.Config.Type == "http" || s.Config.Type == "sse")
}

func (c *connection) remoteTransport() (sdk.Transport, error) {
	config := c.spec.Config
	endpoint, err := url.Parse(config.URL)
	if err != nil || endpoint.Hostname() == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("its url is not an http or https address")
	}
	client := *cmp.Or(c.spec.HTTP, http.DefaultClient)
	client.Timeout = 0 // Streams outlive any one call.
	client.Transport = &originTransport{cmp.Or(client.Transport, http.DefaultTransport), originOf(endpoint), c}
	if config.Type == "sse" {
		sse := &sdk.SSEClientTransport{Endpoint: config.URL, HTTPClient: &client, MaxEventSize: maxMessageBytes}
		return guardedTransport{sseTransport{sse}, c}, nil
	}
	return &sdk.StreamableClientTransport{
		Endpoint:             config.URL,
		HTTPClient:           &client,
		DisableStandaloneSSE: true,
		MaxRetries:           2,
	}, nil
}

func originOf(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

// originTransport adds the configured headers to each request. It refuses any origin but the configured one, which is
// the only one that policy has checked.
type originTransport struct {
	next       http.RoundTripper
	origin     string
	connection *connection
}

func (t *originTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.send(request)
	if err != nil {
		if request.Context().Err() == nil {
			t.connection.fail(err)
		}
		return nil, err
	}
	// A 4xx status other than 429 means that the session has ended or never began.
	if code := response.StatusCode; code/100 == 4 && code != http.StatusTooManyRequests {
		t.connection.fail(refusal(code))
	}
	// Limit every body except the SSE stream, which lasts for the whole session. The SDK limits each event
	// on that stream.
	if t.connection.spec.Config.Type != "sse" || request.Method != http.MethodGet {
		response.Body = &boundedBody{ReadCloser: response.Body, fail: t.connection.fail}
	}
	return response, nil
}

func (t *originTransport) send(request *http.Request) (*http.Response, error) {
	if origin := originOf(request.URL); origin != t.origin {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, fmt.Errorf("it points to %s, which is not the configured origin", origin)
	}
	request = request.Clone(request.Context())
	for name, value := range t.connection.spec.Config.Headers {
		if request.Header.Get(name) == "" { // Configured headers never override the protocol's own.
			request.Header.Set(name, strings.TrimSpace(value))
		}
	}
	return t.next.RoundTrip(request)
}

func refusal(code int) error {
	advice := ""
	if code == http.StatusUnauthorized {
		advice = "; send a valid token in headers, as OAuth is not supported"
	}
	return fmt.Errorf("it answered HTTP %d %s%s", code, http.StatusText(code), advice)
}

// boundedBody fails a response body that is longer than maxMessageBytes.
type boundedBody struct {
	io.ReadCloser
	fail func(error)
	size int
}

func (b *boundedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.size += n
	if b.size > maxMessageBytes {
		b.fail(errTooLarge)
		return 0, errTooLarge
	}
	return n, err
}

// sseTransport skips events that are not messages, such as keep-alives. The SDK would otherwise end the
// session on them.
type sseTransport struct{ sdk.Transport }

func (t sseTransport) Connect(ctx context.Context) (sdk.Connection, error) {
	inner, err := t.Transport.Connect(ctx)
	return sseStream{inner}, err
}

type sseStream struct{ sdk.Connection }

func (s sseStream) Read(ctx context.Context) (jsonrpc.Message, error) {
	for {
		message, err := s.Connection.Read(ctx)
		if err == nil || err == io.EOF || ctx.Err() != nil { //nolint:errorlint // An empty event's error wraps io.EOF.
			return message, err
		}
	}
}
