package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/handoff/handoff/internal/repoconfig"
)

func (f *firing) post(ctx context.Context, h repoconfig.Hook, payload []byte, r *reply) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.URL, strings.NewReader(f.redact(string(payload))))
	if err != nil {
		return errors.New("has a url that is not valid")
	}
	if request.URL.Scheme != "https" && !f.mayUsePlainHTTP(h, request.URL) {
		return errors.New("needs an https url")
	}
	request.Header.Set("Content-Type", "application/json")
	for header, value := range h.Headers {
		request.Header.Set(header, os.Expand(value, func(variable string) string {
			if !slices.Contains(h.AllowedEnvVars, variable) {
				return ""
			}
			return f.getenv(variable)
		}))
	}
	var client http.Client
	if f.HTTP != nil {
		client = *f.HTTP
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

func (f *firing) mayUsePlainHTTP(h repoconfig.Hook, u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname())
	return f.getenv("COPILOT_HOOK_ALLOW_LOCALHOST") == "1" && (address.IsLoopback() || u.Hostname() == "localhost") &&
		h.Event != PreToolUse && h.Event != PermissionRequest && len(h.AllowedEnvVars) == 0
}

func (r *Runner) getenv(variable string) string {
	if r.Getenv == nil {
		return ""
	}
	return r.Getenv(variable)
}

func refuseRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// PublicOnlyClient keeps a repository's hooks out of a server's own network. It checks the address that it
// is about to connect to, so no name can lead elsewhere. It uses no proxy and follows no redirect.
func PublicOnlyClient() *http.Client {
	dialer := net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !isPublic(to.Addr()) {
			return errors.New("it is not a public address")
		}
		return nil
	}}
	return &http.Client{
		CheckRedirect: refuseRedirect,
		Transport:     &http.Transport{DialContext: dialer.DialContext, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute},
	}
}

// specialRanges are shared, reserved, or able to carry a private IPv4 address inside an IPv6 one.
const specialRanges = "0.0.0.0/8 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4 168.63.129.16/32 " +
	"::/96 64:ff9b::/96 64:ff9b:1::/48 2001::/32 2002::/16 fec0::/10"

func isPublic(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	for special := range strings.FieldsSeq(specialRanges) {
		if netip.MustParsePrefix(special).Contains(address) {
			return false
		}
	}
	return address.IsGlobalUnicast() && !address.IsPrivate()
}
