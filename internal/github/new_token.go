package github

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"
)

// replicationLag is how long GitHub may refuse a token that it has just issued, with a 401, a 403 or a 404.
const replicationLag = 10 * time.Second

// warmUp is the start of an installation token's life, until GitHub first accepts the token.
type warmUp struct {
	ends   time.Time
	passed atomic.Bool
}

func newWarmUp() *warmUp { return &warmUp{ends: time.Now().Add(replicationLag)} }

// running is false for a nil warmUp, which is that of every other kind of token.
func (w *warmUp) running() bool { return w != nil && !w.passed.Load() && time.Now().Before(w.ends) }

func (w *warmUp) observe(resp *http.Response) {
	if w != nil && resp.StatusCode < http.StatusMultipleChoices {
		w.passed.Store(true)
	}
}

// sendPatiently sends a request. If GitHub refuses a token that it has not accepted yet, sendPatiently waits until it
// does, and sends the request again.
func (t transport) sendPatiently(req *http.Request, as credential) (*http.Response, error) {
	isNew := as.warmUp.running()
	resp, err := t.send(req, as)
	if err != nil || !isNew || !mayBeStale(resp) {
		return resp, err
	}
	_ = resp.Body.Close()
	if err := t.awaitAcceptance(req.Context(), as); err != nil {
		return nil, err
	}
	return t.send(req, as)
}

// awaitAcceptance repeats the probe, and not the refused request, so that a genuine 404 costs no wait.
func (t transport) awaitAcceptance(ctx context.Context, as credential) error {
	probe, err := http.NewRequestWithContext(ctx, http.MethodGet, t.client.root.String()+t.probe, nil)
	if err != nil {
		return err
	}
	probe.Header.Set("User-Agent", userAgent)
	for wait := 100 * time.Millisecond; as.warmUp.running(); wait *= 2 {
		resp, err := t.send(probe, as)
		if err != nil {
			return err
		}
		_ = resp.Body.Close()
		if !mayBeStale(resp) {
			return nil
		}
		select {
		case <-time.After(min(wait, time.Until(as.warmUp.ends))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
