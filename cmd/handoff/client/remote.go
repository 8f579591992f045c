package client

import (
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

// Remote is one address of one of a checkout's remotes.
type Remote struct{ Name, URL string }

// String leaves out any credentials in the address.
func (r Remote) String() string {
	at := parseAddress(r.URL)
	return r.Name + " (" + strings.TrimPrefix(at.host+"/", "/") + at.path + ")"
}

// Holds reports whether the repository is at this remote. One on GitHub is known by its name
// alone, because ssh aliases and Enterprise Server make any host possible.
func (r Remote) Holds(repo Repository) bool {
	at := parseAddress(r.URL)
	if repo.GitURL != "" {
		return at == parseAddress(repo.GitURL)
	}
	return strings.EqualFold(at.gitHubName(), repo.Name)
}

// matches returns the repositories at this remote. Those whose whole address is known come first.
func (r Remote) matches(repos []Repository) []Repository {
	var byAddress, byName []Repository
	for _, repo := range repos {
		switch {
		case !r.Holds(repo):
		case repo.GitURL != "":
			byAddress = append(byAddress, repo)
		default:
			byName = append(byName, repo)
		}
	}
	return append(byAddress, byName...)
}

// address is what the forms of a git URL have in common. A local one has no host.
type address struct{ host, path string }

// scpForm is [user@]host:path. Git takes it for a local path if a slash comes before the colon.
var scpForm = regexp.MustCompile(`^(?:[^/]*@)?(\[[^/\]]+\]|[^/:]+):(.*)$`)

func parseAddress(text string) address {
	at := address{path: text}
	if strings.Contains(text, "://") {
		parsed, err := url.Parse(text)
		if err != nil {
			return address{}
		}
		at = address{parsed.Hostname(), parsed.Path}
	} else if parts := scpForm.FindStringSubmatch(text); parts != nil {
		at = address{strings.Trim(parts[1], "[]"), parts[2]}
	}
	if at.host != "" {
		at = address{strings.ToLower(at.host), strings.Trim(at.path, "/")}
	} else if resolved, err := filepath.EvalSymlinks(at.path); err == nil {
		at.path = resolved
	}
	at.path = strings.TrimRight(strings.TrimSuffix(strings.TrimRight(at.path, "/"), ".git"), "/")
	return at
}

// gitHubName returns owner/repo, or "" if the address cannot be GitHub's.
func (a address) gitHubName() string {
	if a.host == "" || !repositoryName.MatchString(a.path) {
		return ""
	}
	return a.path
}
