package settings

import (
	"cmp"
	"context"
	"errors"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
)

// DefaultGitHubURL is the web host unless a setting names another.
const DefaultGitHubURL = "https://github.com"

// ErrNoGitHub means that no machine user is set.
var ErrNoGitHub = errors.New("no GitHub account is connected")

// GitHub is the connection to GitHub. Its JSON tags are a storage format.
type GitHub struct {
	URL           string `json:"url"`
	Token         string `json:"token"`
	WebhookSecret string `json:"webhook_secret"`
}

// GitHub returns the connection in force.
func (s *Settings) GitHub(ctx context.Context) (GitHub, error) {
	var stored GitHub
	if err := s.Store.Setting(ctx, "github", &stored); err != nil {
		return GitHub{}, err
	}
	// A token goes only to the host that it was given for.
	env := s.Env.GitHub
	if env.Token == "" && (env.URL == "" || env.URL == stored.URL) {
		env.URL, env.Token = stored.URL, stored.Token
	}
	env.URL = cmp.Or(env.URL, DefaultGitHubURL)
	env.WebhookSecret = cmp.Or(env.WebhookSecret, stored.WebhookSecret)
	return env, nil
}

// SaveGitHub stores the connection.
func (s *Settings) SaveGitHub(ctx context.Context, connection GitHub) error {
	return s.Store.SaveSetting(ctx, "github", connection)
}

// GitHubClient returns a client that acts as the machine user.
func (s *Settings) GitHubClient(ctx context.Context) (*github.Client, error) {
	connection, err := s.GitHub(ctx)
	if err != nil {
		return nil, err
	}
	if connection.Token == "" {
		return nil, fault.Permanent("Add a machine user's token in Settings, or set HANDOFF_GITHUB_TOKEN.", "%w", ErrNoGitHub)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if config := (github.Config{WebURL: connection.URL, Token: connection.Token}); config != s.clientConfig {
		client, err := github.New(config)
		if err != nil {
			return nil, err
		}
		s.client, s.clientConfig = client, config
	}
	return s.client, nil
}
