package github

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// How long it is believed that the App is, or is not, installed. A refusal ends either at once.
const (
	trustInstalled = 10 * time.Minute
	trustAbsent    = time.Minute
)

// access is how much of the App's grant a token carries.
type access string

const (
	// fullAccess names no permission, so the token has what was granted: workflows only if that was.
	fullAccess access = "full"
	readAccess access = "read"
)

// installation is the App's grant on a repository. Its ID is zero where there is none.
type installation struct {
	ID          int64
	Slug        string `json:"app_slug"`
	Permissions map[string]string
	SuspendedAt *time.Time `json:"suspended_at"`

	// movedTo is the ID of a renamed repository, for whose old name no token is given.
	movedTo int64
}

func (i installation) quota() string { return fmt.Sprintf("installation %d", i.ID) }

// grant is what is known of the App on one repository. Its lock lets one caller ask GitHub for all.
type grant struct {
	mu           sync.Mutex
	installation installation
	trustedUntil time.Time
	tokens       map[access]mintedToken
}

type mintedToken struct {
	Token     string
	ExpiresAt time.Time `json:"expires_at"`
	renewAt   time.Time
}

// tokenRequest narrows a token. What it leaves out is not narrowed.
type tokenRequest struct {
	Repositories  []string          `json:"repositories,omitempty"`
	RepositoryIDs []int64           `json:"repository_ids,omitempty"`
	Permissions   map[string]string `json:"permissions,omitempty"`
}

func (r repoClient) key() string { return strings.ToLower(r.String()) }

func (r repoClient) lockGrant() *grant {
	stored, _ := r.grants.LoadOrStore(r.key(), &grant{tokens: map[access]mintedToken{}})
	g := stored.(*grant)
	g.mu.Lock()
	return g
}

// ForgetInstallations makes the next call ask where the App is installed, as after a webhook that says it changed.
func (c *Client) ForgetInstallations() { c.grants.Clear() }

func (r repoClient) installation(ctx context.Context) (installation, error) {
	if r.app == nil {
		return installation{}, nil
	}
	g := r.lockGrant()
	defer g.mu.Unlock()
	err := r.refresh(ctx, g)
	return g.installation, err
}

var repositoryByID = regexp.MustCompile(`/repositories/(\d+)/installation$`)

func (r repoClient) refresh(ctx context.Context, g *grant) error {
	if time.Now().Before(g.trustedUntil) {
		return nil
	}
	var found installation
	resp, err := call(ctx, r.apiAs(r.app.credential), http.MethodGet, "repos/"+r.String()+"/installation", nil, &found)
	err = r.classify(err, "looking for the GitHub App on %s", r)
	if err != nil && !refused(err, http.StatusNotFound) {
		return err
	}
	trust := trustInstalled
	if err != nil || found.SuspendedAt != nil {
		found = installation{}
		trust = trustAbsent
		if !r.hasMachineUser() {
			trust = 0 // Nothing works until somebody installs it, and then it should at once.
		}
	} else if moved := repositoryByID.FindStringSubmatch(resp.Request.URL.Path); moved != nil {
		found.movedTo, _ = strconv.ParseInt(moved[1], 10, 64)
	}
	if found.ID != g.installation.ID || !maps.Equal(found.Permissions, g.installation.Permissions) {
		clear(g.tokens)
	}
	g.installation = found
	g.trustedUntil = time.Now().Add(trust)
	r.limits.assign(r.key(), found)
	return nil
}

// installationToken returns a token for this repository alone, and false if the App is not installed there.
func (r repoClient) installationToken(ctx context.Context, access access) (credential, bool, error) {
	g := r.lockGrant()
	defer g.mu.Unlock()
	err := r.renew(ctx, g, access)
	if IsUnavailable(err) || refused(err, http.StatusUnprocessableEntity) {
		g.trustedUntil = time.Time{} // The installation may have changed since it was read.
		err = r.renew(ctx, g, access)
	}
	return credential{
		holder: anInstallation, token: g.tokens[access].Token,
		name: fmt.Sprintf("%s %s %s", g.installation.quota(), r.key(), access), quota: g.installation.quota(),
	}, g.installation.ID != 0, err
}

func (r repoClient) renew(ctx context.Context, g *grant, access access) error {
	if err := r.refresh(ctx, g); err != nil || g.installation.ID == 0 || time.Now().Before(g.tokens[access].renewAt) {
		return err
	}
	request := tokenRequest{Repositories: []string{r.name}}
	if id := g.installation.movedTo; id != 0 {
		request = tokenRequest{RepositoryIDs: []int64{id}}
	}
	if access == readAccess {
		request.Permissions = map[string]string{"contents": "read"}
	}
	token, err := r.mint(ctx, g.installation, request)
	g.tokens[access] = token
	return err
}

func (c *Client) mint(ctx context.Context, from installation, request tokenRequest) (mintedToken, error) {
	var token mintedToken
	path := fmt.Sprintf("app/installations/%d/access_tokens", from.ID)
	if _, err := call(ctx, c.apiAs(c.app.credential), http.MethodPost, path, request, &token); err != nil {
		return mintedToken{}, c.classify(err, "getting a token for the GitHub App")
	}
	// Half of its hour is left for whatever it is handed to, such as a long clone.
	token.renewAt = time.Now().Add(time.Until(token.ExpiresAt) / 2)
	return token, nil
}

// doubt forgets what a refusal calls into question: the installation, and after a 401 the token too.
func (r repoClient) doubt(used credential, status int) {
	g := r.lockGrant()
	defer g.mu.Unlock()
	g.trustedUntil = time.Time{}
	if status == http.StatusUnauthorized {
		maps.DeleteFunc(g.tokens, func(_ access, minted mintedToken) bool { return minted.Token == used.token })
	}
}

// anywhere returns an API client for what belongs to no repository, and the App's slug.
// GitHub takes no JWT there, and a private server takes no stranger.
func (c *Client) anywhere(ctx context.Context) (*gh.Client, string, error) {
	installations, err := listFrom[installation](ctx, c.apiAs(c.app.credential), "app/installations", nil)
	if err != nil {
		return nil, "", c.classify(err, "listing the installations of the GitHub App")
	}
	for _, found := range installations {
		if found.SuspendedAt == nil {
			minted, err := c.mint(ctx, found, tokenRequest{Permissions: map[string]string{"metadata": "read"}})
			return c.apiAs(credential{holder: anInstallation, token: minted.Token}.always), found.Slug, err
		}
	}
	return c.api, c.app.Slug, nil
}
