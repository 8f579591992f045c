package access

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

// How long a sign-in link and a browser session last.
const (
	LinkLife    = time.Hour
	SessionLife = 30 * 24 * time.Hour
)

// SignInLink returns an address that signs the admin in, once.
func (a *Accounts) SignInLink(ctx context.Context) (string, error) {
	admin, err := a.Store.FirstAdmin(ctx)
	if err != nil {
		return "", err
	}
	return a.LinkFor(ctx, admin, LinkLife)
}

// LinkFor returns an address that signs a person in, once, within the given time.
func (a *Accounts) LinkFor(ctx context.Context, user store.User, life time.Duration) (string, error) {
	token, err := a.Store.IssueToken(ctx, store.SignInLink, user.ID, life)
	return a.Settings.Env.PublicURL + "/login?token=" + token, err
}

// SignIn uses up a sign-in link's token, and returns the token of a new browser session.
func (a *Accounts) SignIn(ctx context.Context, linkToken string) (string, error) {
	user, err := a.OwnerOfLink(ctx, linkToken)
	if err == nil {
		err = explainSpentLink(a.Store.SpendToken(ctx, linkToken))
	}
	if err != nil {
		return "", err
	}
	return a.Store.IssueToken(ctx, store.BrowserSession, user.ID, SessionLife)
}

// OwnerOfLink returns the person whom a sign-in link would sign in. It does not use the link up.
func (a *Accounts) OwnerOfLink(ctx context.Context, linkToken string) (store.User, error) {
	user, err := a.Store.TokenUser(ctx, store.SignInLink, linkToken)
	return user, explainSpentLink(err)
}

func explainSpentLink(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return refuse.Input("token", "This sign-in link has been used or has expired. "+
			"Ask an admin for a new one, or run “handoff login-link” on the server.")
	}
	return err
}

// SignOut ends a browser session. A session that has already ended is no error.
func (a *Accounts) SignOut(ctx context.Context, session string) error {
	err := a.Store.SpendToken(ctx, session)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

func (a *Accounts) signInCallback() string {
	return a.Settings.Env.PublicURL + "/login/github/callback"
}

// GitHubSignInURL returns where to send a person to sign in. SignInWithGitHub needs the verifier again.
func (a *Accounts) GitHubSignInURL(ctx context.Context, state, verifier string) (string, error) {
	connection, err := a.Settings.GitHub(ctx)
	if err != nil {
		return "", err
	}
	if connection.App == nil {
		return "", refuse.Input("", "Signing in with GitHub needs the GitHub App, which an admin creates in Settings.")
	}
	client, err := a.Settings.GitHubClient(ctx)
	if err != nil {
		return "", err
	}
	return client.AuthorizeURL(a.signInCallback(), state, verifier), nil
}

// SignInWithGitHub exchanges GitHub's OAuth code for the token of a new browser session. It also stores the person's
// own GitHub token, with which Handoff later lists their repositories, and approves and merges as them. It refuses
// someone who has no role in any enabled repository, and stores nothing of them.
func (a *Accounts) SignInWithGitHub(ctx context.Context, code, verifier string) (string, error) {
	client, err := a.Settings.GitHubClient(ctx)
	if err != nil {
		return "", refuse.Because("", err)
	}
	account, token, err := client.SignIn(ctx, a.signInCallback(), code, verifier)
	if err != nil {
		return "", refuse.Because("", err)
	}
	user := store.User{
		GitHubURL: client.WebURL(), GitHubID: account.ID, Login: account.Login,
		Name: cmp.Or(nameForCommits(account.Name), account.Login), Email: client.NoReplyEmail(account),
	}
	if err := a.Access.admitSignIn(ctx, client, user, token); err != nil {
		return "", err
	}
	user, err = a.Store.SaveGitHubUser(ctx, user)
	if err != nil {
		return "", err
	}
	if err := a.Store.SaveGitHubToken(ctx, user.ID, token); err != nil {
		return "", err
	}
	return a.Store.IssueToken(ctx, store.BrowserSession, user.ID, SessionLife)
}

// nameForCommits cleans a name that a provider gave. In a commit's trailers, angle brackets mark the address.
func nameForCommits(name string) string {
	return untrusted.Line(strings.NewReplacer("<", "", ">", "").Replace(name), 100)
}
