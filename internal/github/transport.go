package github

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/metrics"
)

// transport is the one way to the API: it authenticates, obeys rate limits and makes reads conditional.
type transport struct {
	client *Client
	source source
	// doubt, if set, hears of a refusal that another credential might not meet.
	doubt func(used credential, status int)
}

var doubtful = []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	// A credential goes to the API alone. WithAuthToken would send it wherever a redirect points.
	if address := req.URL.String(); !strings.HasPrefix(address, t.client.root.String()) &&
		address != graphQLURL(t.client.root) {
		return connections.RoundTrip(req)
	}
	first, err := t.source(req.Context())
	if err != nil {
		return nil, err
	}
	resp, err := t.send(req, first)
	if err != nil || t.doubt == nil || !slices.Contains(doubtful, resp.StatusCode) {
		return resp, err
	}
	if _, limited := announcedWait(resp.StatusCode, resp.Header); limited {
		return resp, nil
	}
	t.doubt(first, resp.StatusCode)
	second, err := t.source(req.Context())
	if err == nil && second.token == first.token {
		return resp, nil
	}
	_ = resp.Body.Close()
	if err != nil {
		return nil, err
	}
	return t.send(req, second) // A refused request had no effect, so even a write may be repeated.
}

type holderKey struct{}

// holderOf returns whose credential an answer was given to.
func holderOf(resp *http.Response) holder {
	if resp.Request == nil {
		return nobody
	}
	who, _ := resp.Request.Context().Value(holderKey{}).(holder)
	return who
}

func (t transport) send(req *http.Request, as credential) (*http.Response, error) {
	spent := bucket{as.quota, resourceOf(t.client.root, req.URL)}
	if err := t.client.limits.admit(spent); err != nil {
		return nil, err
	}
	if err := passFence(req); err != nil {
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
		t.client.limits.observe(spent, resp)
	}
	return resp, err
}
