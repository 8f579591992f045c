package settings

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
)

// DefaultGitHubURL is the address of GitHub unless a setting names another.
const DefaultGitHubURL = "https://github.com"

// gitHubSetting is the name under which the connection is stored.
const gitHubSetting = "github"

// ErrNoGitHub means that neither an App nor a machine user is set.
var ErrNoGitHub = errors.New("no GitHub account is connected")

// GitHub is the connection to GitHub. Its JSON tags are a storage format.
type GitHub struct {
	URL           string `json:"url"`
	Token         string `json:"token"`
	WebhookSecret string `json:"webhook_secret"`
	// App is nil until an admin creates the GitHub App. Token and WebhookSecret belong to the machine user.
	App *github.App `json:"app,omitempty"`
	// Owners, unless it is empty, names the only accounts whose installations of App count.
	Owners []string `json:"owners,omitempty"`
	// OwnerIDs has the account that each name in Owners stands for, once its installation has been seen.
	OwnerIDs map[string]int64 `json:"owner_ids,omitempty"`
}

// Connected reports whether Handoff has an account to act as: a machine user or the App.
func (g GitHub) Connected() bool { return g.Token != "" || g.App != nil }

// WebhookSecrets returns the webhook secrets that are set. A delivery may be signed with any of them.
func (g GitHub) WebhookSecrets() (secrets []string) {
	if g.App != nil && g.App.WebhookSecret != "" {
		secrets = append(secrets, g.App.WebhookSecret)
	}
	if g.WebhookSecret != "" {
		secrets = append(secrets, g.WebhookSecret)
	}
	return secrets
}

// WebhookSecrets returns the webhook secrets of the current connection.
func (s *Settings) WebhookSecrets(ctx context.Context) ([]string, error) {
	connection, err := s.GitHub(ctx)
	return connection.WebhookSecrets(), err
}

// GitHub returns the current connection: the environment's values, and the stored ones where it has none.
func (s *Settings) GitHub(ctx context.Context) (GitHub, error) {
	var stored GitHub
	if err := s.Store.Setting(ctx, gitHubSetting, &stored); err != nil {
		return GitHub{}, err
	}
	// A stored token or App is used only for the host that it was stored with, so that it never leaks to another.
	env := s.Env.GitHub
	if env.Token == "" && (env.URL == "" || env.URL == stored.URL) {
		env.URL = stored.URL
		env.Token = stored.Token
	}
	env.URL = cmp.Or(env.URL, DefaultGitHubURL)
	if env.URL == stored.URL {
		env.App = stored.App
		env.Owners = stored.Owners
		env.OwnerIDs = stored.OwnerIDs
	}
	env.WebhookSecret = cmp.Or(env.WebhookSecret, stored.WebhookSecret)
	return env, nil
}

// SaveMachineUser stores a connection's address, token and webhook secret. The stored App is kept unless the address
// changes.
func (s *Settings) SaveMachineUser(ctx context.Context, connection GitHub) error {
	return store.ChangeSetting(ctx, s.Store, gitHubSetting, func(stored *GitHub) error {
		connection.App = nil
		if stored.URL == connection.URL {
			connection.App = stored.App
			connection.Owners = stored.Owners
			connection.OwnerIDs = stored.OwnerIDs
		}
		*stored = connection
		return nil
	})
}

// SaveGitHubApp stores the App for the host at url, with its allowed owners. A nil app removes it. A token that was
// stored for another host is dropped.
func (s *Settings) SaveGitHubApp(ctx context.Context, url string, app *github.App, owners ...string) error {
	return store.ChangeSetting(ctx, s.Store, gitHubSetting, func(stored *GitHub) error {
		if stored.URL != url {
			stored.URL = url
			stored.Token = ""
		}
		stored.App = app
		stored.Owners = owners
		stored.OwnerIDs = nil
		return nil
	})
}

// identity is what the cached client was created with. When it changes, a new client is needed.
type identity struct {
	url, token, owners string
	app                github.App
}

// GitHubClient returns a client that acts as the App where that is installed, and else as the machine user.
func (s *Settings) GitHubClient(ctx context.Context) (*github.Client, error) {
	connection, err := s.GitHub(ctx)
	if err != nil {
		return nil, err
	}
	if !connection.Connected() {
		advice := "Create the GitHub App or add a machine user's token in Settings, or set HANDOFF_GITHUB_TOKEN."
		return nil, fault.Permanent(advice, "%w", ErrNoGitHub)
	}
	wanted := identity{url: connection.URL, token: connection.Token, owners: strings.Join(connection.Owners, " ")}
	if connection.App != nil {
		wanted.app = *connection.App
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if wanted != s.identity {
		client, err := github.New(github.Config{
			WebURL: connection.URL, Token: connection.Token, App: connection.App, AllowsOwner: s.AllowsOwner,
		})
		if err != nil {
			return nil, err
		}
		s.client = client
		s.identity = wanted
	}
	return s.client, nil
}
