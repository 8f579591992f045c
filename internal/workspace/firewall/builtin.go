package firewall

import (
	_ "embed" // For the recommended list.
	"net/url"
	"strings"
	"sync"
)

//go:embed recommended.txt
var recommendedText string

var recommended = sync.OnceValue(func() (rules []Rule) {
	for line := range strings.Lines(recommendedText) {
		entry := strings.TrimSpace(line)
		if entry == "" || entry[0] == '#' {
			continue
		}
		host, path, _ := strings.Cut(entry, "/")
		host, wildcard := strings.CutPrefix(host, "*.")
		if path == "" {
			rules = append(rules, Rule{host: host, subdomainsOnly: wildcard})
			continue
		}
		// A rule with a path covers no subdomains, because on a storage service a subdomain is anyone's bucket.
		for scheme, port := range defaultPorts {
			rules = append(rules,
				Rule{scheme: scheme, host: host, port: port, path: "/" + strings.TrimSuffix(path, "/")})
		}
	}
	return rules
})

// githubOrigins returns GitHub's web origin, and the origins of its API, raw files, archives and LFS objects.
func githubOrigins(webURL string) []origin {
	address, err := url.Parse(webURL)
	if err != nil {
		return nil
	}
	web, err := parseOrigin(address.Scheme, address.Host)
	if err != nil {
		return nil
	}
	hosts := []string{"api." + web.host, "codeload." + web.host, "raw." + web.host, "media." + web.host}
	if web.host == "github.com" {
		hosts = append(hosts, "lfs.github.com", "raw.githubusercontent.com", "objects.githubusercontent.com",
			"release-assets.githubusercontent.com", "github-cloud.githubusercontent.com")
	}
	origins := []origin{web}
	for _, host := range hosts {
		origins = append(origins, origin{web.scheme, host, web.port})
	}
	return origins
}
