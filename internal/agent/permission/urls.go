package permission

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"strings"
)

// site is a URL, normalised for comparison. In a requested site, an empty scheme, host or path means that
// the part is unknown.
type site struct {
	scheme, host, port, path string
}

func parseSite(address string) (site, bool) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return site{}, false
	}
	s := site{
		scheme: u.Scheme, host: strings.TrimSuffix(strings.ToLower(u.Hostname()), "."),
		port: strings.TrimLeft(u.Port(), "0"), path: path.Clean("/" + u.Path),
	}
	if s.scheme == "https" && s.port == "443" || s.scheme == "http" && s.port == "80" {
		s.port = ""
	}
	return s, true
}

func parseSitePattern(argument string) (site, error) {
	if !strings.Contains(argument, "://") {
		argument = "https://" + argument
	}
	s, ok := parseSite(argument)
	switch {
	case !ok || s.scheme != "http" && s.scheme != "https" || strings.ContainsAny(argument, "?#@"):
		return s, errors.New("write a host, or an http or https URL with no query, " +
			"as in url(https://example.com/docs/*)")
	case strings.Contains(strings.TrimPrefix(s.host, "*.")+strings.TrimSuffix(s.path, "*"), "*"):
		return s, errors.New("* can only begin the host or end the path, as in url(https://*.example.com/docs/*)")
	case s.path == "/":
		s.path = "/*"
	}
	return s, nil
}

func (s site) narrowness() int { return len(s.host) + len(s.path) }

func (s site) coversHost(host string) bool {
	domain, wild := strings.CutPrefix(s.host, "*")
	return host == s.host || wild && strings.HasSuffix(host, domain)
}

func (s site) coversPath(requested string) bool {
	prefix, open := strings.CutSuffix(s.path, "*")
	return requested == s.path || open && strings.HasPrefix(requested+"/", prefix)
}

// requestedSite parses an address from a command. If whole is false, the shell will append unknown text to the address.
func requestedSite(address string, whole bool) site {
	// curl expands braces and brackets itself.
	if i := strings.IndexAny(address, "{[\\"); i >= 0 && !strings.Contains(address, "://[") {
		address = address[:i]
		whole = false
	}
	hasScheme := strings.Contains(address, "://")
	if !hasScheme {
		address = "http://" + address
	}
	s, ok := parseSite(address)
	if !ok || !whole && strings.Count(address, "/") < 3 {
		return site{}
	}
	if !whole && !strings.ContainsAny(address, "?#") {
		s.path = ""
	}
	if !hasScheme {
		s.scheme = ""
	}
	return s
}

// needURL records that the command may contact an address.
func (s *scan) needURL(address string, whole bool) {
	want := requestedSite(address, whole)
	scheme := cmp.Or(want.scheme, "http")
	n := need{kind: URL, action: "contacting " + quoted(address), subject: address, preapproved: s.policy.AllowAllURLs}
	n.restrictedBy = func(rule Pattern) bool {
		if rule.kind != URL {
			return false
		}
		if rule.coversAll(URL) || want.host == "" {
			return true
		}
		return rule.site.coversHost(want.host) && rule.site.port == want.port &&
			(want.scheme == "" || rule.site.scheme == want.scheme) &&
			(want.path == "" || rule.site.coversPath(want.path))
	}
	n.admittedBy = func(rule Pattern) bool {
		return rule.coversAll(URL) || rule.kind == URL && rule.site.coversHost(want.host) &&
			rule.site.port == want.port && rule.site.scheme == scheme && rule.site.coversPath(want.path)
	}
	n.suggest = flagWith("--allow-url", strings.TrimSuffix(scheme+"://"+want.host+":"+want.port, ":"))
	if want.host == "" {
		n.action = "contacting an address that is not known in advance"
		n.note = "Write the URL out in full."
		n.suggest = "--allow-all-urls"
	}
	s.add(n)
}

// findURLs records every http and https URL in a word.
func (s *scan) findURLs(w word) {
	for rest := w.text; !s.exhausted(); {
		before, after, found := strings.Cut(rest, "://")
		if !found {
			return
		}
		end := strings.IndexAny(after+" ", " \t\n'\"`<>)")
		for _, scheme := range []string{"http", "https"} {
			if len(before) >= len(scheme) && strings.EqualFold(before[len(before)-len(scheme):], scheme) {
				address, _, cut := strings.Cut(after[:end], unknownPart)
				s.needURL(scheme+"://"+address, !cut)
			}
		}
		// Continue from a comma, which may separate a list of URLs. A URL inside another URL's query is not contacted.
		if comma := strings.IndexByte(after[:end], ','); comma >= 0 {
			end = comma
		}
		rest = after[end:]
	}
}

// download records an operand of curl or wget, which is a URL even if it has no scheme.
func (s *scan) download(w word, dirs []string) {
	address, _, cut := strings.Cut(w.text, unknownPart)
	if scheme, rest, _ := strings.Cut(w.text, ":"); strings.EqualFold(scheme, "file") {
		if unescaped, err := url.PathUnescape(rest); err == nil {
			rest = unescaped
		}
		s.use(word{text: strings.TrimPrefix(rest, "//localhost")}, dirs, access{kind: Read, certain: true})
		return
	}
	s.needURL(address, !cut)
}
