package access

import (
	"context"
	"errors"
	"fmt"
	"net/mail"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxAPITokens = 50
	// DefaultTokenDays is how long an API token lasts, unless its owner chooses otherwise.
	DefaultTokenDays = 90
	maxTokenDays     = 3650
)

// NoEmail is the address of a person who has given none.
const NoEmail = "person@handoff.invalid"

// Accounts signs people in and out, and keeps each person's own profile and API tokens.
type Accounts struct {
	Store    *store.Store
	Settings *settings.Settings
	Access   *Checker
}

// SaveProfile sets the name and address under which commits credit a person as co-author.
func (a *Accounts) SaveProfile(ctx context.Context, user store.User, name, email string) error {
	user, err := WithProfile(user, name, email)
	if err != nil {
		return err
	}
	return a.Store.SaveUser(ctx, user)
}

// WithProfile checks a name and an email address, and returns the user with them.
func WithProfile(user store.User, name, email string) (store.User, error) {
	user.Name = untrusted.Line(name, 100)
	if user.Name == "" || strings.ContainsAny(user.Name, "<>") {
		return user, refuse.Input("name", "Enter a name, without angle brackets.")
	}
	user.Email = untrusted.Pasted(email)
	address, err := mail.ParseAddress(user.Email)
	if err != nil || address.Address != user.Email || len(user.Email) > 254 {
		return user, refuse.Input("email", "Enter an email address, such as ada@example.com.")
	}
	return user, nil
}

// NewToken asks for an API token.
type NewToken struct {
	Name string
	// Days is how long the token lasts. Zero means until it is revoked.
	Days int
	// NotAfter, if set, is the expiry of the token that asks for this one, which must not be able to prolong itself.
	NotAfter time.Time
}

// CreateAPIToken returns a token that acts as the person, and its description. The token cannot be read again.
func (a *Accounts) CreateAPIToken(ctx context.Context, user store.User, in NewToken) (string, store.APIToken, error) {
	var none store.APIToken
	name := untrusted.Line(in.Name, 100)
	if name == "" {
		return "", none, refuse.Input("name", "Name the token after what will use it.")
	}
	if in.Days < 0 || in.Days > maxTokenDays {
		return "", none, refuse.Input("expires_in_days", "Give 1 to %d days, or 0 for no expiry.", maxTokenDays)
	}
	tokens, err := a.Store.APITokens(ctx, user.ID)
	if err != nil {
		return "", none, err
	}
	if len(tokens) >= maxAPITokens {
		return "", none, refuse.Input("", "You have %d tokens, which is the limit. Revoke one first.", maxAPITokens)
	}
	expires := time.Now().AddDate(0, 0, in.Days)
	if in.Days == 0 || !in.NotAfter.IsZero() && in.NotAfter.Before(expires) {
		expires = in.NotAfter
	}
	return a.Store.IssueAPIToken(ctx, user.ID, name, expires)
}

// RevokeAPIToken ends one of the person's own tokens.
func (a *Accounts) RevokeAPIToken(ctx context.Context, user store.User, id string) error {
	err := a.Store.RevokeAPIToken(ctx, user.ID, id)
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("that token was %w", err)
	}
	return err
}
