package access

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/handoff/handoff/internal/access/openid"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

var (
	// ErrLapsed refuses a session or a token whose owner the OpenID Connect provider no longer vouches for.
	ErrLapsed = errors.New("your sign-in has ended. Sign in again, and your API tokens work again too")
	// ErrProviderUnreachable is like ErrUnreachable, for the OpenID Connect provider.
	ErrProviderUnreachable = errors.New("the sign-in provider cannot be reached, so Handoff cannot check who has " +
		"access. Try again later")
)

// Current returns a person with the groups that they have now, if they sign in with OpenID Connect. It asks the
// provider as often as GitHub is asked for a role. Without a refresh token, the groups last as long as a sign-in.
func (c *Checker) Current(ctx context.Context, user store.User) (store.User, error) {
	var failure error
	if c.needsRenewal(user) {
		failure = c.renewals.get(ctx, user.ID, min(c.life(), failureLife), func(ctx context.Context) (struct{}, error) {
			return struct{}{}, c.renew(ctx, user)
		}).err
		var err error
		user, err = c.Store.User(ctx, user.ID)
		if err != nil {
			return user, err
		}
	}
	switch age := time.Since(time.UnixMilli(user.ConfirmedAt)); {
	case user.Subject == "":
	case failure != nil && age > keptLife:
		return user, ErrProviderUnreachable
	case age > openIDSessionLife:
		return user, ErrLapsed
	}
	return user, nil
}

// LastKnown is like Current, for what runs in a person's name while they are away. If the provider can be asked only at
// a sign-in, the groups of the last one count however old it is.
func (c *Checker) LastKnown(ctx context.Context, user store.User) (store.User, error) {
	user, err := c.Current(ctx, user)
	wasRefused := user.ConfirmedAt == 0
	if errors.Is(err, ErrLapsed) && !wasRefused {
		return user, nil
	}
	return user, err
}

func (c *Checker) needsRenewal(user store.User) bool {
	return user.RefreshToken != "" && time.Since(time.UnixMilli(user.ConfirmedAt)) >= c.life()
}

// renew asks the provider about a person. Of all the nodes that need to know, one asks, and the others wait.
func (c *Checker) renew(ctx context.Context, seen store.User) error {
	for {
		user, err := c.Store.User(ctx, seen.ID)
		if err != nil || user.ConfirmedAt != seen.ConfirmedAt || user.RefreshToken == "" {
			return err
		}
		token, err := c.Store.BeginRenewal(ctx, user, renewalTerm)
		if err == nil {
			return c.renewWith(ctx, user, token)
		}
		if !errors.Is(err, task.ErrStale) {
			return err
		}
		select {
		case <-time.After(renewalPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// renewWith spends a refresh token. Whatever else fails, it stores the token that replaces it.
func (c *Checker) renewWith(ctx context.Context, user store.User, token string) error {
	began := time.Now()
	person, err := c.askProvider(ctx, user, token)
	switch {
	case err == nil:
		user.GroupNames = groupNames(person)
		user.ConfirmedAt = began.UnixMilli()
	case errors.Is(err, openid.ErrSignedOut):
		user.ConfirmedAt = 0
		person.RefreshToken = ""
		err = nil
	case errors.Is(err, openid.ErrOnlyAtSignIn):
		person.RefreshToken = ""
		err = nil
	default:
		slog.Warn("the OpenID Connect provider did not confirm a person", "person", user.ID, "error", err)
	}
	unsaved := c.Store.EndRenewal(context.WithoutCancel(ctx), user, person.RefreshToken)
	if errors.Is(unsaved, task.ErrStale) {
		return nil
	}
	return errors.Join(err, unsaved)
}

func (c *Checker) askProvider(ctx context.Context, user store.User, token string) (openid.Person, error) {
	unchanged := openid.Person{RefreshToken: token}
	provider, err := c.Store.OpenID(ctx)
	if err != nil {
		return unchanged, err
	}
	if provider.Issuer != user.Issuer { // Another provider must not get the token.
		return unchanged, openid.ErrSignedOut
	}
	client, err := openid.Discover(ctx, provider, "")
	if err != nil {
		return unchanged, err
	}
	return client.Refresh(ctx, user.Subject, token)
}
