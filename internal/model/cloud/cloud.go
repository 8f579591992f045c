// Package cloud reaches models on Bedrock, Vertex and Azure with the credentials of the machine that Handoff runs on.
//
// Each cloud is an http.RoundTripper that takes the request that a model's maker would get, so that the wire formats
// need not know about clouds. Credentials are looked for at the first request, by the cloud's own library.
package cloud

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/plainjson"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	messagesPath   = "/v1/messages"
	maxErrorBytes  = 64 << 10
	maxReasonRunes = 400
)

// lazy holds a value that is loaded on first use. Unlike sync.OnceValues, it tries again after a failure.
type lazy[T any] struct {
	mu     sync.Mutex
	value  T
	loaded bool
}

func (l *lazy[T]) get(load func() (T, error)) (value T, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.loaded {
		l.value, err = load()
		l.loaded = err == nil
	}
	return l.value, err
}

// signInFailure classifies a credential library's error. status is what its token service answered, or zero.
func signInFailure(cloud string, status int, err error) error {
	reason := untrusted.Line(strings.Join(strings.Fields(err.Error()), " "), maxReasonRunes)
	failure := fmt.Errorf("signing in to %s: %s", cloud, reason)
	_, unreachable := errors.AsType[net.Error](err)
	if unreachable || status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
		return fault.Outage(fault.ModelProvider, failure)
	}
	return fault.Widespread(fault.Permanent("Give Handoff's processes valid credentials for "+cloud+".", "%w", failure))
}

// Send passes a request on, and masks the given secrets in a refusal, which may quote the request's headers.
func Send(next http.RoundTripper, request *http.Request, secrets ...string) (*http.Response, error) {
	res, err := next.RoundTrip(request)
	if err != nil || res.StatusCode < http.StatusMultipleChoices {
		return res, err
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(res.Body, maxErrorBytes)) // If the body is cut short, the status is enough.
	res.Body = io.NopCloser(strings.NewReader(secret.Masker(secrets...)(string(body))))
	return res, nil
}

// asCloudRequest copies a request to Anthropic's API. The copy's body names the cloud's version of that API, and lacks
// the fields that the cloud takes from the path. The new body is returned too.
func asCloudRequest(original *http.Request, version string, inPath ...string) (*http.Request, []byte, error) {
	defer original.Body.Close()
	var fields map[string]json.RawMessage
	if err := json.NewDecoder(original.Body).Decode(&fields); err != nil {
		return nil, nil, err
	}
	for _, name := range inPath {
		delete(fields, name)
	}
	fields["anthropic_version"] = json.RawMessage(`"` + version + `"`)
	body, err := plainjson.Marshal(fields)
	if err != nil {
		return nil, nil, err
	}
	request := original.Clone(original.Context())
	request.Header.Del("Anthropic-Version")
	request.Header.Del("X-Api-Key")
	request.ContentLength = int64(len(body))
	request.Body = io.NopCloser(bytes.NewReader(body))
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	return request, body, nil
}
