package review

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
)

// ErrSignIn means that an action needs the person's own GitHub token, and Handoff has none that works.
var ErrSignIn = errors.New(
	"this acts on GitHub as you, so sign in with GitHub, then repeat it. Handoff never uses its own token for it",
)

// tokenMargin is how long before its expiry a token is renewed.
const tokenMargin = 5 * time.Minute

// personalToken is a stored token, and its version in the store.
type personalToken struct {
	github.UserToken
	version string
}

func (s *Service) tokenOf(
	ctx context.Context, client *github.Client, user store.User,
) (token personalToken, err error) {
	if user.GitHubID == 0 || user.GitHubURL != client.WebURL() {
		return token, fmt.Errorf("%s has no account on this GitHub, and %w", user.Name, ErrSignIn)
	}
	token.version, err = s.Store.GitHubToken(ctx, user.ID, &token.UserToken)
	if errors.Is(err, store.ErrNotFound) {
		err = ErrSignIn
	}
	return token, err
}

// asPerson does something to a pull request with the person's own token, which it renews if need be.
func (s *Service) asPerson(ctx context.Context, user store.User, p openPull, do func(github.Reviewer) error) error {
	token, err := s.tokenOf(ctx, p.client, user)
	if err != nil {
		return err
	}
	try := func(token personalToken) error {
		reviewer, err := p.client.Reviewer(token.UserToken, p.repo, p.PullRequest)
		if err != nil {
			return err
		}
		return do(reviewer)
	}
	if token.Expires.IsZero() || time.Until(token.Expires) > tokenMargin {
		if err := try(token); !errors.Is(err, github.ErrSignedOut) {
			return p.explain(err)
		}
	}
	token, err = s.renew(ctx, p.client, user, token)
	if err != nil {
		return s.explainFailure(ctx, user, p, token, err)
	}
	return s.explainFailure(ctx, user, p, token, try(token))
}

// explainFailure is like openPull.explain, but also deletes a token that GitHub no longer accepts.
func (s *Service) explainFailure(
	ctx context.Context, user store.User, p openPull, token personalToken, err error,
) error {
	if !errors.Is(err, github.ErrSignedOut) {
		return p.explain(err)
	}
	if err := s.Store.DropGitHubToken(ctx, user.ID, token.version); err != nil {
		return err
	}
	return ErrSignIn
}

// renew returns a newer token than old. A refresh token works only once, so renew first checks whether another request
// has used it. For the same reason it stores the new token even if this request is cancelled.
func (s *Service) renew(
	ctx context.Context, client *github.Client, user store.User, old personalToken,
) (personalToken, error) {
	ctx = context.WithoutCancel(ctx)
	s.renewing.Lock()
	defer s.renewing.Unlock()
	if stored, err := s.tokenOf(ctx, client, user); err != nil || stored.version != old.version {
		return stored, err
	}
	fresh, refusal := client.Refresh(ctx, old.UserToken)
	if refusal == nil {
		if err := s.Store.SaveGitHubToken(ctx, user.ID, fresh); err != nil {
			return old, err
		}
	} else if !errors.Is(refusal, github.ErrSignedOut) && fault.Of(refusal).Kind != fault.Deterministic {
		return old, refusal
	}
	// If GitHub refused the refresh token, another node may have just used it, and stored a newer token.
	stored, err := s.tokenOf(ctx, client, user)
	if err == nil && stored.version == old.version {
		err = github.ErrSignedOut
	}
	return stored, err
}
