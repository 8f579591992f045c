package access

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
)

const (
	defaultPermissionLife = time.Minute
	// failureLife is how long a failed lookup is cached, so that not every request calls GitHub during an outage.
	failureLife       = 5 * time.Second
	permissionTimeout = 10 * time.Second
)

var githubRoles = map[github.Permission]store.Role{
	github.PermissionRead:  store.Reader,
	github.PermissionWrite: store.Writer,
	github.PermissionAdmin: store.RepositoryAdmin,
}

// permissionCache remembers GitHub's answers on this node. Its zero value is ready.
type permissionCache struct {
	mu      sync.Mutex
	answers map[permissionKey]*permissionAnswer
	swept   time.Time
}

type permissionKey struct {
	user        int64
	login, repo string
}

// permissionAnswer is one cached role. Requests that need it at the same time share one call to GitHub.
type permissionAnswer struct {
	once    sync.Once
	role    store.Role
	expires time.Time
}

// entry returns the cache's entry for a key, and creates it if it is missing or has expired. Its life starts before
// GitHub is asked, so that a slow answer is not trusted for longer.
func (c *permissionCache) entry(key permissionKey, life time.Duration) *permissionAnswer {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.answers == nil {
		c.answers = map[permissionKey]*permissionAnswer{}
	}
	if now.Sub(c.swept) > life {
		c.swept = now
		maps.DeleteFunc(c.answers, func(_ permissionKey, a *permissionAnswer) bool { return now.After(a.expires) })
	}
	if known := c.answers[key]; known == nil || now.After(known.expires) {
		c.answers[key] = &permissionAnswer{expires: now.Add(life)}
	}
	return c.answers[key]
}

// ForgetPermissions makes this node ask GitHub again about a repository, or for "", about all of them.
func (c *Checker) ForgetPermissions(repo string) {
	c.permissions.mu.Lock()
	defer c.permissions.mu.Unlock()
	maps.DeleteFunc(c.permissions.answers, func(key permissionKey, _ *permissionAnswer) bool {
		return repo == "" || strings.EqualFold(key.repo, repo)
	})
}

// RoleOnGitHub returns a person's role from their permission on GitHub. If the lookup fails, they get no role. An error
// would reveal that Handoff knows the repository.
func (c *Checker) RoleOnGitHub(ctx context.Context, user store.User, repo string) store.Role {
	if user.GitHubID == 0 {
		return store.NoRole
	}
	life := cmp.Or(c.PermissionLife, defaultPermissionLife)
	answer := c.permissions.entry(permissionKey{user.ID, user.Login, strings.ToLower(repo)}, life)
	answer.once.Do(func() {
		permission, err := c.askPermission(ctx, user, repo)
		if err == nil {
			answer.role = githubRoles[permission]
			return
		}
		slog.Warn("GitHub did not give a permission, so access is denied", "repository", repo, "login", user.Login,
			"error", err)
		c.permissions.mu.Lock()
		defer c.permissions.mu.Unlock()
		answer.expires = time.Now().Add(min(life, failureLife))
	})
	return answer.role
}

func (c *Checker) askPermission(ctx context.Context, user store.User, repo string) (github.Permission, error) {
	// Other requests may be waiting for the answer, so it outlives the one that asked.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), permissionTimeout)
	defer cancel()
	client, err := c.Settings.GitHubClient(ctx)
	if err != nil || client.WebURL() != user.GitHubURL {
		return github.PermissionNone, err
	}
	return client.PermissionOf(ctx, repo, github.User{ID: user.GitHubID, Login: user.Login})
}
