package github

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/untrusted"
)

const publicHost = "github.com"

// parseWebURL returns the scheme and host of raw. Its errors leave raw out, as it may hold a password.
func parseWebURL(raw string) (*url.URL, error) {
	const fix = "Give the address that you open in a browser, such as https://github.com or https://github.example.com."
	u, err := url.Parse(cmp.Or(strings.TrimSpace(raw), "https://"+publicHost))
	switch {
	case err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http"):
		return nil, fault.Permanent(fix, "the GitHub address is not an https:// URL")
	case u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "":
		return nil, fault.Permanent(fix, "the GitHub address holds more than a scheme and a host")
	case u.Scheme == "http" && !untrusted.IsLoopback(u.Hostname()):
		return nil, fault.Permanent("Use https://.", "the GitHub address would send the token to %s unencrypted",
			u.Host)
	}
	host := strings.ToLower(u.Host)
	if u.Scheme == "https" {
		host = strings.TrimSuffix(host, ":443")
	}
	if host == "www."+publicHost || host == "api."+publicHost {
		host = publicHost
	}
	return &url.URL{Scheme: u.Scheme, Host: host}, nil
}

// apiRoot returns the REST API's base URL. github.com and GitHub with data residency (*.ghe.com) serve it on a separate
// host. Enterprise Server serves it below the web host.
func apiRoot(web *url.URL) *url.URL {
	if isCloud(web) {
		return &url.URL{Scheme: web.Scheme, Host: "api." + web.Host, Path: "/"}
	}
	return &url.URL{Scheme: web.Scheme, Host: web.Host, Path: "/api/v3/"}
}

func isCloud(web *url.URL) bool {
	return web.Host == publicHost || strings.HasSuffix(web.Host, ".ghe.com")
}

func graphQLURL(root *url.URL) string { return strings.TrimSuffix(root.String(), "v3/") + "graphql" }
