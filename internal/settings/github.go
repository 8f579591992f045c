package settings

import (
	"cmp"
	"context"
	"errors"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
)

// DefaultGitHubURL is the web host unless a setting names another.
const DefaultGitHubURL = "https://github.com"

// ErrNoGitHub means that neither an App nor a machine user is set.
var ErrNoGitHub = errors.New("no GitHub account is connected")

// GitHub is the connection to GitHub. Its JSON tags are a storage format.
type GitHub struct {
	URL           string `json:"url"`
	Token         string `json:"token"`
	WebhookSecret string `json:"webhook_secret"`
	// App is nil until one is created. Token and WebhookSecret are the machine user's.
	App *github.App `json:"app,omitempty"`
}

// Connected reports whether there is anyone to act as.
func (g GitHub) Connected() bool { return g.Token != "" || g.App != nil }

// WebhookSecrets returns those that are set, any of which may sign a delivery.
func (g GitHub) WebhookSecrets() (secrets []string) {
	if g.App != nil && g.App.WebhookSecret != "" {
		secrets = append(secrets, g.App.WebhookSecret)
	}
	if g.WebhookSecret != "" {
		secrets = append(secrets, g.WebhookSecret)
	}
	return secrets
}

// WebhookSecrets returns those of the connection in force.
func (s *Settings) WebhookSecrets(ctx context.Context) ([]string, error) {
	connection, err := s.GitHub(ctx)
	return connection.WebhookSecrets(), err
}

// GitHub returns the connection in force.
func (s *Settings) GitHub(ctx context.Context) (GitHub, error) {
	var stored GitHub
	if err := s.Store.Setting(ctx, "github", &stored); err != nil {
		return GitHub{}, err
	}
	// A token or an App goes only to the host that it was given for.
	env := s.Env.GitHub
	if env.Token == "" && (env.URL == "" || env.URL == stored.URL) {
		env.URL = stored.URL
		env.Token = stored.Token
	}
	env.URL = cmp.Or(env.URL, DefaultGitHubURL)
	if env.URL == stored.URL {
		env.App = stored.App
	}
	env.WebhookSecret = cmp.Or(env.WebhookSecret, stored.WebhookSecret)
	return env, nil
}

// SaveGitHub replaces the whole stored connection, including its App.
func (s *Settings) SaveGitHub(ctx context.Context, connection GitHub) error {
	return s.Store.SaveSetting(ctx, "github", connection)
}

// SaveMachineUser stores a connection's address, token and webhook secret. The App stays if the address does.
func (s *Settings) SaveMachineUser(ctx context.Context, connection GitHub) error {
	return store.ChangeSetting(ctx, s.Store, "github", func(stored *GitHub) error {
		connection.App = nil
		if stored.URL == connection.URL {
			connection.App = stored.App
		}
		*stored = connection
		return nil
	})
}

// SaveGitHubApp stores the App of the host at url, or with nil forgets it. Another host's token is dropped.
func (s *Settings) SaveGitHubApp(ctx context.Context, url string, app *github.App) error {
	return store.ChangeSetting(ctx, s.Store, "github", func(stored *GitHub) error {
		if stored.URL != url {
			stored.URL = url
			stored.Token = ""
		}
		stored.App = app
		return nil
	})
}

// identity is what a client was made from, by value.
type identity struct {
	url, token string
	app        github.App
}

// GitHubClient returns a client that acts as the App where that is installed, and else as the machine user.
func (s *Settings) GitHubClient(ctx context.Context) (*github.Client, error) {
	connection, err := s.GitHub(ctx)
	if err != nil {
		return nil, err
	}
	if !connection.Connected() {
		return nil, fault.Permanent(
			"Create the GitHub App or add a machine user's token in Settings, or set HANDOFF_GITHUB_TOKEN.", "%w",
			ErrNoGitHub,
		)
	}
	wanted := identity{url: connection.URL, token: connection.Token}
	if connection.App != nil {
		wanted.app = *connection.App
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if wanted != s.identity {
		client, err := github.New(github.Config{WebURL: connection.URL, Token: connection.Token, App: connection.App})
		if err != nil {
			return nil, err
		}
		s.client = client
		s.identity = wanted
	}
	return s.client, nil
}
