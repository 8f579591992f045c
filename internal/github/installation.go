package github

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	gh "github.com/google/go-github/v62/github"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// How long the client caches that the App is, or is not, installed on a repository. A refused request expires either at
// once.
const (
	installedTTL    = 10 * time.Minute
	notInstalledTTL = time.Minute
)

// access says which of the App's permissions a token carries.
type access string

const (
	// fullAccess asks for no particular permission, so the token gets all that the installation granted. Asking by name
	// would fail where the owner withheld one, such as workflows.
	fullAccess access = "full"
	readAccess access = "read"
)

// installation is the App's installation on a repository. Its ID is zero if the App is not installed there.
type installation struct {
	ID          int64
	Slug        string `json:"app_slug"`
	Account     User
	Permissions map[string]string
	SuspendedAt *time.Time `json:"suspended_at"`

	// movedTo is the repository's ID if it was renamed. GitHub issues no token for the old name.
	movedTo int64
}

func (i installation) quota() string { return fmt.Sprintf("installation %d", i.ID) }

// grantsSame reports whether the tokens of one installation are as good as those of the other.
func (i installation) grantsSame(other installation) bool {
	return i.ID == other.ID && maps.Equal(i.Permissions, other.Permissions)
}

// appAccess caches the App's installation and tokens for one repository. Its lock is held while asking GitHub, so
// concurrent callers share one request.
type appAccess struct {
	mu           sync.Mutex
	installation installation
	expires      time.Time
	tokens       map[access]mintedToken
	lookup       lookup
}

type mintedToken struct {
	Token     string
	ExpiresAt time.Time `json:"expires_at"`
	renewAt   time.Time
	warmUp    *warmUp
}

// tokenRequest limits a new token to some repositories or permissions. An empty field sets no limit.
type tokenRequest struct {
	Repositories  []string          `json:"repositories,omitempty"`
	RepositoryIDs []int64           `json:"repository_ids,omitempty"`
	Permissions   map[string]string `json:"permissions,omitempty"`
}

func (r repoClient) key() string { return strings.ToLower(r.String()) }

// lockAppAccess returns the repository's appAccess, locked. The caller must unlock it.
func (r repoClient) lockAppAccess() *appAccess {
	stored, _ := r.appAccess.LoadOrStore(r.key(), &appAccess{tokens: map[access]mintedToken{}})
	cached := stored.(*appAccess)
	cached.mu.Lock()
	return cached
}

// ForgetInstallations empties the cache of installations and tokens. Call it when a webhook says that an installation
// changed.
func (c *Client) ForgetInstallations() {
	c.appAccess.Clear()
	c.coverage.mu.Lock()
	defer c.coverage.mu.Unlock()
	c.coverage.expires = time.Time{}
}

func (r repoClient) installation(ctx context.Context) (installation, error) {
	if r.app == nil {
		return installation{}, nil
	}
	cached := r.lockAppAccess()
	defer cached.mu.Unlock()
	err := r.refresh(ctx, cached)
	return cached.installation, err
}

var repositoryByID = lazyregexp.New(`/repositories/(\d+)/installation$`)

// refresh reads the installation from GitHub again if the cached one has expired. The caller holds cached's lock.
func (r repoClient) refresh(ctx context.Context, cached *appAccess) error {
	if time.Now().Before(cached.expires) {
		return nil
	}
	var found installation
	resp, err := call(ctx, r.apiAs(r.app.credential), http.MethodGet, "repos/"+r.String()+"/installation", nil, &found)
	cached.lookup = lookupOf(resp, found)
	err = r.classify(err, "looking for the GitHub App on %s", r)
	if err != nil && !refused(err, http.StatusNotFound) {
		return err
	}
	counts := false
	if err == nil {
		counts, err = r.counts(ctx, found)
		if err != nil {
			return err
		}
	}
	ttl := installedTTL
	if !counts {
		found = installation{}
		ttl = notInstalledTTL
		if !r.hasMachineUser() {
			ttl = 0 // Nothing works until somebody installs the App, so notice that at once.
		}
	} else if moved := repositoryByID.FindStringSubmatch(resp.Request.URL.Path); moved != nil {
		found.movedTo, _ = strconv.ParseInt(moved[1], 10, 64)
	}
	if !found.grantsSame(cached.installation) {
		clear(cached.tokens)
	}
	cached.installation = found
	cached.expires = time.Now().Add(ttl)
	r.limits.assign(r.key(), found)
	return nil
}

// installationToken returns a token for this repository alone, and false if the App is not installed there.
func (r repoClient) installationToken(ctx context.Context, access access) (credential, bool, error) {
	cached := r.lockAppAccess()
	defer cached.mu.Unlock()
	err := r.renew(ctx, cached, access)
	if IsUnavailable(err) || refused(err, http.StatusUnprocessableEntity) {
		cached.expires = time.Time{} // The installation may have changed since it was read.
		err = r.renew(ctx, cached, access)
	}
	token := credential{
		holder: installationAccount,
		token:  cached.tokens[access].Token,
		name:   fmt.Sprintf("%s %s %s", cached.installation.quota(), r.key(), access),
		quota:  cached.installation.quota(),
		warmUp: cached.tokens[access].warmUp,
	}
	return token, cached.installation.ID != 0, err
}

// renew gets a new token if the App is installed and the cached token is due. The caller holds cached's lock.
func (r repoClient) renew(ctx context.Context, cached *appAccess, access access) error {
	if err := r.refresh(ctx, cached); err != nil {
		return err
	}
	if cached.installation.ID == 0 || time.Now().Before(cached.tokens[access].renewAt) {
		return nil
	}
	request := tokenRequest{Repositories: []string{r.name}}
	if id := cached.installation.movedTo; id != 0 {
		request = tokenRequest{RepositoryIDs: []int64{id}}
	}
	if access == readAccess {
		request.Permissions = map[string]string{"contents": "read"}
	}
	token, err := r.mint(ctx, cached.installation, request)
	cached.tokens[access] = token
	return err
}

// mint asks GitHub for a new installation token.
func (c *Client) mint(ctx context.Context, from installation, request tokenRequest) (mintedToken, error) {
	var token mintedToken
	path := fmt.Sprintf("app/installations/%d/access_tokens", from.ID)
	if _, err := call(ctx, c.apiAs(c.app.credential), http.MethodPost, path, request, &token); err != nil {
		return mintedToken{}, c.classify(err, "getting a token for the GitHub App")
	}
	// Renew halfway through the token's hour, so that whatever receives the token, such as a long clone, has time left.
	token.renewAt = time.Now().Add(time.Until(token.ExpiresAt) / 2)
	token.warmUp = newWarmUp()
	return token, nil
}

// invalidate expires the cached installation after a refused request. After a 401 it also drops the token that was
// used.
func (r repoClient) invalidate(used credential, status int) {
	cached := r.lockAppAccess()
	defer cached.mu.Unlock()
	cached.expires = time.Time{}
	if status == http.StatusUnauthorized {
		maps.DeleteFunc(cached.tokens, func(_ access, minted mintedToken) bool { return minted.Token == used.token })
	}
}

// anyInstallationAPI returns an API client for endpoints that belong to no repository, and the App's current slug. It
// uses a token of any installation, because those endpoints accept no JWT, and a private server accepts no anonymous
// request.
func (c *Client) anyInstallationAPI(ctx context.Context) (*gh.Client, string, error) {
	installations, err := c.installations(ctx)
	if err != nil || len(installations) == 0 {
		return c.api, c.app.Slug, err
	}
	reader := &sharedReader{client: c, installation: installations[0]}
	return c.apiOver(reader.transport()), installations[0].Slug, nil
}
