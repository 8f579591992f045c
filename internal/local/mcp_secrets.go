package local

import (
	"net/url"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/repoconfig"
)

var (
	wordBreak = lazyregexp.New(`([a-z0-9])([A-Z])|[-.]`)
	// credentialName matches the names of headers and parameters that hold credentials but that Scrub would
	// not recognise.
	credentialName = lazyregexp.New(`(^|_)(AUTHORIZATION|AUTH|COOKIE|SIG|SIGNATURE|PASS)$`)
	authScheme     = lazyregexp.New(`^(?i:bearer|basic|token) +`)
	// assignment matches --name=value, NAME=value and "Name: value".
	assignment  = lazyregexp.New(`^([\w.-]+) *[=:] *(.+)$`)
	urlPassword = lazyregexp.New(`://[^/:@\s]*:([^/\s]+)@`)
	parameter   = lazyregexp.New(`[?&;] ?([\w.-]+)=([^&;#]+)`)
)

// ServerSecrets returns the credentials that MCP servers are given, whether written out or through a variable.
func ServerSecrets(servers []repoconfig.MCPServer) []string {
	var found credentials
	for _, written := range servers {
		server := written.Expand(lookUpVariable, "").Server
		found.add("", server.URL)
		for _, values := range []map[string]string{server.Env, server.Headers} {
			for name, value := range values {
				found.add(name, value)
			}
		}
		flag := ""
		for _, arg := range server.Args {
			found.add(flag, arg)
			flag = ""
			if strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") {
				flag = arg
			}
		}
	}
	return Scrub(found, nil, nil).Secrets
}

// credentials collects possible secrets as NAME=value entries, so that Scrub can decide which to mask.
type credentials []string

func (c *credentials) add(name, value string) {
	c.named(name, value)
	// Look two levels deep, for an argument such as --header=Name: value.
	for inner, depth := assignment.FindStringSubmatch(value), 0; inner != nil && depth < 2; depth++ {
		c.named(inner[1], inner[2])
		inner = assignment.FindStringSubmatch(inner[2])
	}
	if password := urlPassword.FindStringSubmatch(value); password != nil {
		// Mask the whole URL too, because the password may be too short or too common to mask alone.
		c.named("PASSWORD", value)
		c.encoded("PASSWORD", password[1])
	}
	for _, pair := range parameter.FindAllStringSubmatch(value, -1) {
		c.encoded(pair[1], pair[2])
	}
}

func (c *credentials) encoded(name, value string) {
	asPath, _ := url.PathUnescape(value) // A value that does not decode becomes empty, and is never masked.
	asQuery, _ := url.QueryUnescape(value)
	for _, form := range slices.Compact([]string{value, asPath, asQuery}) {
		c.named(name, form)
	}
}

func (c *credentials) named(name, value string) {
	name = strings.ToUpper(wordBreak.ReplaceAllString(name, "${1}_${2}"))
	if credentialName.MatchString(name) {
		name = "TOKEN"
	}
	*c = append(*c, name+"="+authScheme.ReplaceAllString(value, ""))
}
