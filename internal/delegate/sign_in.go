package delegate

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

// How long a sign-in link and a browser session last.
const (
	LinkLife    = time.Hour
	SessionLife = 30 * 24 * time.Hour
)

// SignInLink returns an address that signs the admin in, once.
func (s *Service) SignInLink(ctx context.Context) (string, error) {
	admin, err := s.Store.FirstAdmin(ctx)
	if err != nil {
		return "", err
	}
	return s.linkFor(ctx, admin, LinkLife)
}

func (s *Service) linkFor(ctx context.Context, user store.User, life time.Duration) (string, error) {
	token, err := s.Store.IssueToken(ctx, store.SignInLink, user.ID, life)
	return s.Settings.Env.PublicURL + "/login?token=" + token, err
}

// SignIn spends a link's token and returns a browser session's.
func (s *Service) SignIn(ctx context.Context, linkToken string) (string, error) {
	user, err := s.Store.TokenUser(ctx, store.SignInLink, linkToken)
	if err == nil {
		err = s.Store.SpendToken(ctx, linkToken)
	}
	if errors.Is(err, store.ErrNotFound) {
		return "", refuse(
			"token",
			"This sign-in link has been used or has expired. Ask an admin for a new one, or run “handoff login-link” on the server.",
		)
	}
	if err != nil {
		return "", err
	}
	return s.Store.IssueToken(ctx, store.BrowserSession, user.ID, SessionLife)
}

func (s *Service) signInCallback() string { return s.Settings.Env.PublicURL + "/login/github/callback" }

// GitHubSignInURL returns where to send a person to sign in. SignInWithGitHub needs the verifier again.
func (s *Service) GitHubSignInURL(ctx context.Context, state, verifier string) (string, error) {
	connection, err := s.Settings.GitHub(ctx)
	if err != nil {
		return "", err
	}
	if connection.App == nil {
		return "", refuse("", "Signing in with GitHub needs the GitHub App, which an admin creates in Settings.")
	}
	client, err := s.Settings.GitHubClient(ctx)
	if err != nil {
		return "", err
	}
	return client.AuthorizeURL(s.signInCallback(), state, verifier), nil
}

// SignInWithGitHub trades GitHub's code for a browser session's token. The person's own GitHub token is kept for their reviews.
func (s *Service) SignInWithGitHub(ctx context.Context, code, verifier string) (string, error) {
	client, err := s.Settings.GitHubClient(ctx)
	if err != nil {
		return "", refuseFor("", err)
	}
	account, token, err := client.SignIn(ctx, s.signInCallback(), code, verifier)
	if err != nil {
		return "", refuseFor("", err)
	}
	// The name goes into commit trailers, where angle brackets mark the address.
	name := untrusted.Line(strings.NewReplacer("<", "", ">", "").Replace(account.Name), 100)
	user, err := s.Store.SaveGitHubUser(ctx, store.User{
		GitHubURL: client.WebURL(), GitHubID: account.ID, Login: account.Login,
		Name: cmp.Or(name, account.Login), Email: client.NoReplyEmail(account),
	})
	if err == nil {
		err = s.Store.SaveGitHubToken(ctx, user.ID, token)
	}
	if err != nil {
		return "", err
	}
	return s.Store.IssueToken(ctx, store.BrowserSession, user.ID, SessionLife)
}
