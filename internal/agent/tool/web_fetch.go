package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	htmltomarkdown "github.com/JohannesKaufmann/html-to-markdown/v2"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"golang.org/x/net/html/charset"
	"golang.org/x/net/http/httpproxy"

	"github.com/handoff/handoff/internal/untrusted"
)

const (
	fetchTimeout  = 30 * time.Second
	maxFetchBytes = 5 << 20
	maxErrorBytes = 2000
)

type fetchArguments struct {
	URL   string `json:"url"`
	Start int    `json:"start_index"`
}

// FetchedURL returns the address that a call of web_fetch asks for, or "".
func FetchedURL(arguments json.RawMessage) string {
	var args fetchArguments
	_ = json.Unmarshal(arguments, &args) // The tool itself refuses invalid arguments.
	return args.URL
}

func (l *Local) webFetch(in invocation) (string, error) {
	var args fetchArguments
	if err := in.decode(&args); err != nil {
		return "", err
	}
	if args.URL == "" {
		return "", missing("url")
	}
	ctx, cancel := context.WithTimeoutCause(in.ctx, fetchTimeout, fmt.Errorf("no answer within %s", fetchTimeout))
	defer cancel()
	response, err := l.get(ctx, args.URL)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	// A redirect goes back to the model, so that the rules and hooks see every address.
	if target, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
		return fmt.Sprintf("This address redirects to %s", target), nil
	}
	text, err := readPage(response)
	if response.StatusCode/100 != 2 {
		return "", fmt.Errorf("HTTP %s\n%s", response.Status, firstBytes(text, maxErrorBytes))
	}
	if err != nil {
		return "", err
	}
	start := max(0, args.Start)
	if start > 0 && start >= len(text) {
		return "", fmt.Errorf("start_index is %d, but the text ends at %d", start, len(text))
	}
	page := firstBytes(text[start:], pageBytes)
	if end := start + len(page); end < len(text) {
		page += fmt.Sprintf("\n[Bytes %d-%d of %d. Next: start_index %d.]", start, end, len(text), end)
	}
	return cmp.Or(page, "[The page has no text.]"), nil
}

// get uses the proxy that commands use, which in a sandbox is the firewall. Without one it refuses private addresses.
func (l *Local) get(ctx context.Context, address string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.Host == "" || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return nil, errors.New("url must be a whole http:// or https:// address")
	}
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	request.Header.Set("User-Agent", "Handoff")
	variable := func(name string) string { return cmp.Or(l.getenv(name), l.getenv(strings.ToLower(name))) }
	proxies := httpproxy.Config{
		HTTPProxy: variable("HTTP_PROXY"), HTTPSProxy: variable("HTTPS_PROXY"), NoProxy: variable("NO_PROXY"),
	}
	proxy, err := proxies.ProxyFunc()(request.URL)
	if err != nil {
		return nil, err
	}
	var dialer net.Dialer
	if proxy == nil {
		dialer.Control = refusePrivate
	}
	transport := &http.Transport{Proxy: http.ProxyURL(proxy), DialContext: dialer.DialContext, DisableKeepAlives: true}
	return transport.RoundTrip(request)
}

func refusePrivate(_, address string, _ syscall.RawConn) error {
	if target, err := netip.ParseAddrPort(address); err != nil || untrusted.IsPrivate(target.Addr()) {
		return errors.New("web_fetch reaches only public addresses; use bash for a server of your own")
	}
	return nil
}

func readPage(response *http.Response) (string, error) {
	kind := response.Header.Get("Content-Type")
	body, err := io.ReadAll(io.LimitReader(response.Body, maxFetchBytes+1))
	if err != nil {
		return "", err
	}
	if len(body) > maxFetchBytes {
		return "", fmt.Errorf("it is over %d MB; download it with bash", maxFetchBytes>>20)
	}
	encoding, _, isDeclared := charset.DetermineEncoding(body, kind)
	if isDeclared || !utf8.Valid(body) {
		body, err = encoding.NewDecoder().Bytes(body)
	}
	if err != nil || isBinary(body) {
		return "", fmt.Errorf("it is not text, but %q; download it with bash", kind)
	}
	text := validText(strings.TrimPrefix(string(body), byteOrderMark))
	if !strings.Contains(strings.ToLower(kind), "html") {
		return text, nil
	}
	return htmltomarkdown.ConvertString(text, converter.WithDomain(response.Request.URL.String()))
}
