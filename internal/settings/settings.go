// Package settings combines the settings from the environment with those that admins store. Where both have a value,
// the environment's is used.
package settings

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/workspace/git"
)

// Env is what the process was started with.
type Env struct {
	PublicURL string
	DataDir   string
	// Model is nil if the environment names none.
	Model *model.Config
	// ModelFallback names the stored model that Model falls back to.
	ModelFallback string
	GitHub        GitHub
	// SigningKey is the file of the SSH key that signs commits, if any.
	SigningKey string
	// RetryBackoff is the wait after a first transient fault. Later waits grow from it.
	RetryBackoff time.Duration
	// OutageDeadline is how long a task waits for an outside service before it escalates.
	OutageDeadline time.Duration
	// SharedRepositories are patterns for the private repositories that any task may use, as a submodule or an action.
	SharedRepositories []string
	// ActionsURL is the host to fetch public actions from, if that is not the connected GitHub.
	ActionsURL string
	// OSVURL is the server to ask about new dependencies, if that is not the connected GitHub.
	OSVURL string
	// Image is the instance's image, or empty if the environment names none.
	Image string
	// EnterpriseOrg is the organization whose .github-private repository has the enterprise's agents.
	EnterpriseOrg string
}

// Settings reads the database on each call, so that every node sees a change at once.
type Settings struct {
	Env   Env
	Store *store.Store

	mu       sync.Mutex
	client   *github.Client
	identity identity
	served   atomic.Pointer[string]
}

// Remote returns the way to fetch from and push to a repository.
func (s *Settings) Remote(ctx context.Context, repo store.Repository) (git.Remote, error) {
	if !repo.OnGitHub() {
		return git.Remote{
			URL: repo.GitURL, Token: repo.Credential.Token, DeployKey: repo.Credential.DeployKey,
			KnownHosts: filepath.Join(s.Env.DataDir, "known_hosts"),
		}, nil
	}
	client, err := s.GitHubClient(ctx)
	if err != nil {
		return git.Remote{}, err
	}
	remote := git.Remote{URL: client.GitURL(repo.Name)}
	if repo.MirrorID != 0 {
		remote.Identity = fmt.Sprintf("%s %d", client.WebURL(), repo.MirrorID)
	}
	remote.Token, err = client.GitToken(ctx, repo.Name)
	if fault.IsOutage(err) {
		remote.Outage = err
		return remote, nil
	}
	return remote, err
}
