package admin

import (
	"cmp"
	"context"
	"strings"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/untrusted"
)

// ConnectGitHub tests a machine user's token and stores the connection. An empty webhook secret keeps the current one.
// So does an empty token, unless the host changes.
func (s *Instance) ConnectGitHub(ctx context.Context, given settings.GitHub) (github.User, error) {
	current, err := s.Settings.GitHub(ctx)
	if err != nil {
		return github.User{}, err
	}
	env := s.Settings.Env.GitHub
	next := settings.GitHub{
		URL:           strings.TrimRight(cmp.Or(untrusted.Pasted(given.URL), current.URL), "/"),
		Token:         untrusted.Pasted(given.Token),
		WebhookSecret: cmp.Or(strings.TrimSpace(given.WebhookSecret), current.WebhookSecret),
	}
	switch {
	case (env.URL != "" || env.Token != "") && next.URL != current.URL:
		return github.User{}, refuse.Input("url",
			"The GitHub address is set in the environment, so it cannot be changed here.")
	case env.Token != "" && next.Token != "":
		return github.User{}, refuse.Input("token",
			"The token is set in the environment, so it cannot be changed here.")
	case next.Token == "" && next.URL == current.URL:
		next.Token = current.Token
	}
	if next.URL != current.URL && current.App != nil {
		return github.User{}, refuse.Input("url",
			"The GitHub App belongs to %s. Remove it before you change the address.", current.URL)
	}
	if next.Token == "" {
		return github.User{}, refuse.Input("token", "Enter the machine user's token.")
	}
	client, err := github.New(github.Config{WebURL: next.URL, Token: next.Token})
	if err != nil {
		return github.User{}, refuse.Because("url", err)
	}
	ctx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	user, err := client.Viewer(ctx)
	if err != nil {
		return user, refuse.Because("token", err)
	}
	// Credentials from the environment are not copied into the database.
	if env.Token != "" {
		next.Token = ""
	}
	if next.WebhookSecret == env.WebhookSecret {
		next.WebhookSecret = ""
	}
	return user, s.Settings.SaveMachineUser(ctx, next)
}
