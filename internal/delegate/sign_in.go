package delegate

import (
	"context"
	"errors"
	"time"

	"github.com/handoff/handoff/internal/store"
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
	token, err := s.Store.IssueToken(ctx, store.SignInLink, admin.ID, LinkLife)
	return s.Settings.Env.PublicURL + "/login?token=" + token, err
}

// SignIn spends a link's token and returns a browser session's.
func (s *Service) SignIn(ctx context.Context, linkToken string) (string, error) {
	user, err := s.Store.TokenUser(ctx, store.SignInLink, linkToken)
	if err == nil {
		err = s.Store.SpendToken(ctx, linkToken)
	}
	if errors.Is(err, store.ErrNotFound) {
		return "", refuse("token", "This sign-in link has been used or has expired. Run “handoff login-link” on the server for a new one.")
	}
	if err != nil {
		return "", err
	}
	return s.Store.IssueToken(ctx, store.BrowserSession, user.ID, SessionLife)
}
