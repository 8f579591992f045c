package access

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// ErrNoToken means that Handoff has no GitHub token of a person that works.
var ErrNoToken = errors.New("the person must sign in with GitHub")

const (
	// tokenMargin is how long before its expiry a token is renewed.
	tokenMargin = 5 * time.Minute
	// renewalTerm is how long a renewal keeps others out. It outlasts a request to GitHub.
	renewalTerm = 40 * time.Second
	// renewalPoll is how often a request looks whether another's renewal has ended.
	renewalPoll = 50 * time.Millisecond
)

// Tokens keeps the GitHub tokens that people gave the App by signing in.
type Tokens struct{ Store *store.Store }

// Tokens returns the keeper of people's GitHub tokens.
func (c *Checker) Tokens() Tokens { return Tokens{c.Store} }

// storedToken is a person's token. Its JSON tags are a storage format.
type storedToken struct {
	github.UserToken
	// RenewingUntil is set while a request, on any node, uses the refresh token, which works only once.
	RenewingUntil time.Time `json:"renewing_until,omitzero"`

	version string
}

// Use calls do with a person's token. If do returns github.ErrSignedOut, Use renews the token and calls it once more.
// A token that cannot be renewed is deleted, and Use then returns ErrNoToken.
func (t Tokens) Use(
	ctx context.Context, client *github.Client, user store.User, do func(github.UserToken) error,
) error {
	if user.GitHubID == 0 || user.GitHubURL != client.WebURL() {
		return ErrNoToken
	}
	token, err := t.read(ctx, user)
	if err != nil {
		return err
	}
	if token.Expires.IsZero() || time.Until(token.Expires) > tokenMargin {
		if err := do(token.UserToken); !errors.Is(err, github.ErrSignedOut) {
			return err
		}
	}
	token, err = t.renew(ctx, client, user, token)
	if err == nil {
		err = do(token.UserToken)
	}
	if !errors.Is(err, github.ErrSignedOut) {
		return err
	}
	if err := t.Store.DropGitHubToken(ctx, user.ID, token.version); err != nil {
		return fmt.Errorf("deleting a GitHub token: %w", err)
	}
	return ErrNoToken
}

func (t Tokens) read(ctx context.Context, user store.User) (token storedToken, err error) {
	token.version, err = t.Store.GitHubToken(ctx, user.ID, &token)
	if errors.Is(err, store.ErrNotFound) {
		err = ErrNoToken
	}
	return token, err
}

// renew returns a newer token than old. Of all the requests that need one, one asks GitHub, and the others wait.
func (t Tokens) renew(
	ctx context.Context, client *github.Client, user store.User, old storedToken,
) (storedToken, error) {
	for {
		token, err := t.read(ctx, user)
		if err != nil || token.Access != old.Access {
			return token, err
		}
		if time.Now().After(token.RenewingUntil) {
			token, err = t.refresh(ctx, client, user, token)
			if !errors.Is(err, task.ErrStale) {
				return token, err
			}
		}
		select {
		case <-time.After(renewalPoll):
		case <-ctx.Done():
			return token, fmt.Errorf("waiting for a GitHub token's renewal: %w", ctx.Err())
		}
	}
}

// refresh spends the refresh token, and stores the new token even if the request is cancelled. It returns
// task.ErrStale if somebody else changed the stored token first.
func (t Tokens) refresh(
	ctx context.Context, client *github.Client, user store.User, token storedToken,
) (_ storedToken, err error) {
	ctx = context.WithoutCancel(ctx)
	token.RenewingUntil = time.Now().Add(renewalTerm)
	token.version, err = t.Store.ReplaceGitHubToken(ctx, user.ID, token.version, token)
	if err != nil {
		return token, err
	}
	fresh, refusal := client.Refresh(ctx, token.UserToken)
	switch {
	case refusal == nil:
		token.UserToken = fresh
	case errors.Is(refusal, github.ErrSignedOut) || fault.Of(refusal).Kind == fault.Deterministic:
		return token, github.ErrSignedOut
	}
	token.RenewingUntil = time.Time{}
	token.version, err = t.Store.ReplaceGitHubToken(ctx, user.ID, token.version, token)
	if err != nil {
		return token, err
	}
	return token, refusal
}
