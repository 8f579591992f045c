package delegate

import (
	"cmp"
	"context"
	"net/mail"
	"strings"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

// ConnectGitHub tests a machine user's token and stores the connection. An empty token or
// webhook secret keeps the one in force, the token only for the same host.
func (s *Service) ConnectGitHub(ctx context.Context, given settings.GitHub) (github.User, error) {
	current, err := s.Settings.GitHub(ctx)
	if err != nil {
		return github.User{}, err
	}
	env := s.Settings.Env.GitHub
	next := settings.GitHub{
		URL:           strings.TrimRight(cmp.Or(pasted(given.URL), current.URL), "/"),
		Token:         pasted(given.Token),
		WebhookSecret: cmp.Or(strings.TrimSpace(given.WebhookSecret), current.WebhookSecret),
	}
	switch {
	case (env.URL != "" || env.Token != "") && next.URL != current.URL:
		return github.User{}, refuse("url",
			"The GitHub address is set in the environment, so it cannot be changed here.")
	case env.Token != "" && next.Token != "":
		return github.User{}, refuse("token", "The token is set in the environment, so it cannot be changed here.")
	case next.Token == "" && next.URL == current.URL:
		next.Token = current.Token
	}
	if next.URL == current.URL {
		next.App = current.App
	} else if current.App != nil {
		return github.User{}, refuse("url", "The GitHub App belongs to %s. Remove it before you change the address.",
			current.URL)
	}
	if next.Token == "" {
		return github.User{}, refuse("token", "Enter the machine user's token.")
	}
	client, err := github.New(github.Config{WebURL: next.URL, Token: next.Token})
	if err != nil {
		return github.User{}, refuseFor("url", err)
	}
	ctx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	user, err := client.Viewer(ctx)
	if err != nil {
		return user, refuseFor("token", err)
	}
	// What the environment holds stays out of the database.
	if env.Token != "" {
		next.Token = ""
	}
	if next.WebhookSecret == env.WebhookSecret {
		next.WebhookSecret = ""
	}
	return user, s.Settings.SaveGitHub(ctx, next)
}

// SaveProfile sets the name and address under which commits credit a person as co-author.
func (s *Service) SaveProfile(ctx context.Context, user store.User, name, email string) error {
	user, err := withProfile(user, name, email)
	if err != nil {
		return err
	}
	return s.Store.SaveUser(ctx, user)
}

func withProfile(user store.User, name, email string) (store.User, error) {
	user.Name = untrusted.Line(name, 100)
	if user.Name == "" || strings.ContainsAny(user.Name, "<>") {
		return user, refuse("name", "Enter a name, without angle brackets.")
	}
	user.Email = pasted(email)
	if address, err := mail.ParseAddress(user.Email); err != nil || address.Address != user.Email ||
		len(user.Email) > 254 {
		return user, refuse("email", "Enter an email address, such as ada@example.com.")
	}
	return user, nil
}
