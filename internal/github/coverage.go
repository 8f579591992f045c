package github

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	// coverageTTL is how long the list of the App's repositories is cached.
	coverageTTL = 5 * time.Minute
	// readerMargin is how long before its expiry a shared token is renewed. An ETag is good for one token only, so each
	// renewal makes the next poll of every repository count against the rate limit.
	readerMargin = 5 * time.Minute
)

// coverage caches which repositories the App is installed on. Its lock is held while asking GitHub, so concurrent
// callers share one listing.
type coverage struct {
	mu      sync.Mutex
	expires time.Time
	// readers has each installation's reader, by the installation's ID.
	readers map[int64]*sharedReader
	// repos has the same readers, by repoClient.key. It is replaced and never edited.
	repos map[string]*sharedReader
}

// sharedReader holds a token that reads the metadata, issues and pull requests of all of an installation's
// repositories. It never leaves this package.
type sharedReader struct {
	client       *Client
	installation installation

	mu    sync.Mutex
	token mintedToken
}

// credential is a credentialSource.
func (s *sharedReader) credential(ctx context.Context) (credential, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Until(s.token.ExpiresAt) < readerMargin {
		permissions := map[string]string{"metadata": "read"}
		for _, name := range []string{"issues", "pull_requests"} {
			if s.installation.Permissions[name] != "" {
				permissions[name] = "read"
			}
		}
		token, err := s.client.mint(ctx, s.installation, tokenRequest{Permissions: permissions})
		if err != nil {
			return credential{}, err
		}
		s.token = token
	}
	return credential{
		holder: installationAccount,
		token:  s.token.Token,
		name:   s.installation.quota() + " reader",
		quota:  s.installation.quota(),
		warmUp: s.token.warmUp,
	}, nil
}

func (s *sharedReader) transport() transport {
	return transport{
		client: s.client, source: s.credential, invalidate: s.invalidate, probe: "installation/repositories",
	}
}

func (s *sharedReader) invalidate(used credential, status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if status == http.StatusUnauthorized && s.token.Token == used.token {
		s.token = mintedToken{}
	}
}

// counts is false for an installation that is suspended or a stranger's.
func (c *Client) counts(ctx context.Context, in installation) (bool, error) {
	if in.SuspendedAt != nil || c.allowsOwner == nil {
		return in.SuspendedAt == nil, nil
	}
	return c.allowsOwner(ctx, in.Account)
}

// counting returns the installations that count.
func (c *Client) counting(ctx context.Context, all []installation) (kept []installation, _ error) {
	for _, in := range all {
		counts, err := c.counts(ctx, in)
		if err != nil {
			return nil, err
		}
		if counts {
			kept = append(kept, in)
		}
	}
	return kept, nil
}

// installations lists the App's installations that count.
func (c *Client) installations(ctx context.Context) ([]installation, error) {
	all, err := c.allInstallations(ctx)
	if err != nil {
		return nil, err
	}
	return c.counting(ctx, all)
}

func (c *Client) allInstallations(ctx context.Context) ([]installation, error) {
	all, err := listFrom[installation](ctx, c.apiAs(c.app.credential), "app/installations", nil)
	return all, c.classify(err, "listing the installations of the GitHub App")
}

// listCoverage lists the App's repositories, and caches them. If it returns an error, all still holds those that it
// could list. The caller holds the coverage's lock.
func (c *Client) listCoverage(ctx context.Context) (all []ListedRepository, err error) {
	installations, err := c.installations(ctx)
	if err != nil {
		return nil, err
	}
	readers := map[int64]*sharedReader{}
	repos := map[string]*sharedReader{}
	var failures []error
	for _, in := range installations {
		reader := c.coverage.readers[in.ID]
		if reader == nil || !reader.installation.grantsSame(in) {
			reader = &sharedReader{client: c, installation: in}
		}
		readers[in.ID] = reader
		listed, err := listRepositories(ctx, c.apiOver(reader.transport()), "installation/repositories")
		failures = append(failures, c.classify(err, "listing the repositories of the GitHub App"))
		for _, repo := range listed {
			key := strings.ToLower(repo.FullName)
			repos[key] = reader
			c.limits.assign(key, in)
		}
		all = append(all, listed...)
	}
	err = errors.Join(failures...)
	ttl := coverageTTL
	if err != nil {
		ttl = notInstalledTTL
	}
	c.coverage.readers = readers
	c.coverage.repos = repos
	c.coverage.expires = time.Now().Add(ttl)
	return all, err
}

// covered returns the reader of each repository that the App is installed on. It lacks those of an installation that
// could not be listed, which callers must then ask about one by one.
func (c *Client) covered(ctx context.Context) (map[string]*sharedReader, error) {
	c.coverage.mu.Lock()
	defer c.coverage.mu.Unlock()
	if c.app == nil || time.Now().Before(c.coverage.expires) {
		return c.coverage.repos, nil
	}
	_, err := c.listCoverage(ctx)
	if time.Now().Before(c.coverage.expires) {
		err = nil
	}
	return c.coverage.repos, err
}

// LeftToMachineUser returns a function that reports whether the machine user acts in a repository, and not the App.
// GrantsOf never lists such a repository.
func (c *Client) LeftToMachineUser(ctx context.Context) (func(repo string) bool, error) {
	if !c.hasMachineUser() {
		return func(string) bool { return false }, nil
	}
	covered, err := c.covered(ctx)
	return func(repo string) bool { return covered[strings.ToLower(repo)] == nil }, err
}

// readCheaply runs a read that Handoff makes in every repository, without looking up the installation and getting a
// token for each. If GitHub refuses, the cached coverage may be out of date, so it reads again in the usual way.
func (r repoClient) readCheaply(ctx context.Context, read func(repoClient) error) error {
	if r.app == nil {
		return read(r)
	}
	covered, err := r.covered(ctx)
	if err != nil {
		return unsent(err)
	}
	cheap := r
	switch reader := covered[r.key()]; {
	case reader != nil:
		cheap.api = r.apiOver(reader.transport())
	case r.hasMachineUser():
		cheap.api = r.Client.api
	default:
		return read(r)
	}
	if err := read(cheap); !isPermanent(err) {
		return err
	}
	return read(r)
}
