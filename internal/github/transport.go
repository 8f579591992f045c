package github

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/metrics"
)

// transport carries every API request. It authenticates, obeys rate limits and makes reads conditional.
type transport struct {
	client *Client
	source credentialSource
	// invalidate, if set, is called when a request is refused in a way that a stale credential could explain. If source
	// then returns a different token, the request is sent once more.
	invalidate func(used credential, status int)
	// probe is a path that any of source's installation tokens can read. It shows whether GitHub knows a new token yet.
	probe string
}

// staleCredentialStatuses are the responses that an expired token or a changed installation can cause.
var staleCredentialStatuses = []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}

// mayBeStale reports whether a response is a refusal that another credential, or a later try, might not get.
func mayBeStale(resp *http.Response) bool {
	_, limited := announcedWait(resp.StatusCode, resp.Header)
	return !limited && slices.Contains(staleCredentialStatuses, resp.StatusCode)
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	// Send the credential only to the API. go-github's WithAuthToken would send it wherever a redirect points.
	address := req.URL.String()
	if !strings.HasPrefix(address, t.client.root.String()) && address != graphQLURL(t.client.root) {
		return connections.RoundTrip(req)
	}
	first, err := t.source(req.Context())
	if err != nil {
		return nil, err
	}
	resp, err := t.sendPatiently(req, first)
	if err != nil || t.invalidate == nil || !mayBeStale(resp) {
		return resp, err
	}
	t.invalidate(first, resp.StatusCode)
	second, err := t.source(req.Context())
	if err == nil && second.token == first.token {
		return resp, nil
	}
	_ = resp.Body.Close()
	if err != nil {
		return nil, err
	}
	return t.sendPatiently(req, second) // A refused request had no effect, so even a write may be repeated.
}

type holderKey struct{}

// holderOf returns the kind of account whose credential the request was sent with.
func holderOf(resp *http.Response) accountKind {
	if resp.Request == nil {
		return anonymous
	}
	who, _ := resp.Request.Context().Value(holderKey{}).(accountKind)
	return who
}

func (t transport) send(req *http.Request, as credential) (*http.Response, error) {
	spent := bucket{as.quota, resourceOf(t.client.root, req.URL)}
	if err := t.client.limits.admit(spent); err != nil {
		return nil, err
	}
	if err := checkFence(req); err != nil {
		return nil, err
	}
	req = req.Clone(context.WithValue(req.Context(), holderKey{}, as.holder))
	if req.GetBody != nil {
		var err error
		req.Body, err = req.GetBody()
		if err != nil {
			return nil, err
		}
	}
	if as.token != "" {
		req.Header.Set("Authorization", "Bearer "+as.token)
	}
	began := time.Now()
	resp, err := t.client.cache.roundTrip(req, as.name)
	metrics.GitHubCall(resp, began)
	if err == nil {
		announceSecondaryLimit(resp)
		as.warmUp.observe(resp)
		t.client.limits.observe(spent, resp)
	}
	return resp, err
}
