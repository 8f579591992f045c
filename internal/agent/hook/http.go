package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/repoconfig"
)

// post sends the payload to an http hook, and stores the response body as the hook's output.
func (f *firing) post(ctx context.Context, h repoconfig.Hook, payload []byte, r *reply) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.URL,
		strings.NewReader(f.runner.redact(string(payload))))
	if err != nil {
		return errors.New("has a url that is not valid")
	}
	if request.URL.Scheme != "https" &&
		(f.runner.getenv("COPILOT_HOOK_ALLOW_LOCALHOST") != "1" || !h.MayUsePlainHTTP(request.URL)) {
		return errors.New("needs an https url")
	}
	request.Header.Set("Content-Type", "application/json")
	for header, value := range h.Headers {
		request.Header.Set(header, os.Expand(value, func(variable string) string {
			if !slices.Contains(h.AllowedEnvVars, variable) {
				return ""
			}
			return f.runner.getenv(variable)
		}))
	}
	var client http.Client
	if f.runner.HTTP != nil {
		client = *f.runner.HTTP
	}
	client.CheckRedirect = refuseRedirect
	response, err := client.Do(request)
	if err != nil {
		// Only the host is shown, since the rest of a webhook's URL is often its secret.
		return fmt.Errorf("could not reach %s: %w", request.URL.Host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("got HTTP status %d from %s", response.StatusCode, request.URL.Host)
	}
	if _, err := io.Copy(&r.stdout, io.LimitReader(response.Body, maxOutputBytes+1)); err != nil {
		return fmt.Errorf("got only part of an answer from %s: %w", request.URL.Host, err)
	}
	return nil
}

func (r *Runner) getenv(variable string) string {
	if r.Getenv == nil {
		return ""
	}
	return r.Getenv(variable)
}

func refuseRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
