package review

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
)

// ErrSignIn means that an action needs the person's own GitHub token, and Handoff has none that works.
var ErrSignIn = errors.New(
	"this acts on GitHub as you, so sign in with GitHub, then repeat it. Handoff never uses its own token for it",
)

// asPerson does something to a pull request with the person's own token, which it renews if need be.
func (s *Service) asPerson(ctx context.Context, user store.User, p openPull, do func(github.Reviewer) error) error {
	if user.GitHubID == 0 || user.GitHubURL != p.client.WebURL() {
		return fmt.Errorf("%s has no account on this GitHub, and %w", user.Name, ErrSignIn)
	}
	err := s.Access.Tokens().Use(ctx, p.client, user, func(token github.UserToken) error {
		reviewer, err := p.client.Reviewer(token, p.repo, p.PullRequest)
		if err != nil {
			return err
		}
		return do(reviewer)
	})
	if errors.Is(err, access.ErrNoToken) {
		return ErrSignIn
	}
	return p.explain(err)
}
