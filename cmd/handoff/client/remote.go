package client

import (
	"net/url"
	"path/filepath"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// Remote is one address of one of a checkout's remotes.
type Remote struct{ Name, URL string }

// String leaves out any credentials in the address.
func (r Remote) String() string {
	at := parseAddress(r.URL)
	return r.Name + " (" + strings.TrimPrefix(at.host+"/", "/") + at.path + ")"
}

// Holds reports whether the repository is at this remote. A GitHub repository is matched by name alone, because ssh
// aliases and Enterprise Server make any host possible.
func (r Remote) Holds(repo Repository) bool {
	at := parseAddress(r.URL)
	if repo.GitURL != "" {
		return at == parseAddress(repo.GitURL)
	}
	return strings.EqualFold(at.gitHubName(), repo.Name)
}

// matches returns the repositories at this remote. Those that match by address come before those that match by name.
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

// address is the host and path of a git URL, in any of its forms. A local path has no host.
type address struct{ host, path string }

// scpForm matches [user@]host:path. As in git, a slash before the colon makes it a local path instead.
var scpForm = lazyregexp.New(`^(?:[^/]*@)?(\[[^/\]]+\]|[^/:]+):(.*)$`)

func parseAddress(text string) address {
	at := address{path: text}
	scp := scpForm.FindStringSubmatch(text)
	switch {
	case strings.Contains(text, "://"):
		parsed, err := url.Parse(text)
		if err != nil {
			return address{}
		}
		at = address{parsed.Hostname(), parsed.Path}
	case scp != nil:
		at = address{strings.Trim(scp[1], "[]"), scp[2]}
	}
	if at.host != "" {
		at = address{strings.ToLower(at.host), strings.Trim(at.path, "/")}
	} else {
		at.path = withoutSymlinks(at.path)
	}
	at.path = strings.TrimRight(strings.TrimSuffix(strings.TrimRight(at.path, "/"), ".git"), "/")
	return at
}

// withoutSymlinks resolves a local path, or returns it unchanged if it cannot be resolved.
func withoutSymlinks(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return path
	}
	return resolved
}

// gitHubName returns owner/repo, or "" if the address cannot be GitHub's.
func (a address) gitHubName() string {
	if a.host == "" || !repositoryName.MatchString(a.path) {
		return ""
	}
	return a.path
}
