package access

import (
	"context"
	"errors"
	"fmt"
	"net/mail"
	"strings"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

const maxAPITokens = 50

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

// CreateAPIToken returns a token that acts as the person. It cannot be read again.
func (a *Accounts) CreateAPIToken(ctx context.Context, user store.User, name string) (string, error) {
	name = untrusted.Line(name, 100)
	if name == "" {
		return "", refuse.Input("name", "Name the token after what will use it.")
	}
	tokens, err := a.Store.APITokens(ctx, user.ID)
	if err != nil {
		return "", err
	}
	if len(tokens) >= maxAPITokens {
		return "", refuse.Input("", "You have %d tokens, which is the limit. Revoke one first.", maxAPITokens)
	}
	return a.Store.IssueAPIToken(ctx, user.ID, name)
}

// RevokeAPIToken ends one of the person's own tokens.
func (a *Accounts) RevokeAPIToken(ctx context.Context, user store.User, id string) error {
	err := a.Store.RevokeAPIToken(ctx, user.ID, id)
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("that token was %w", err)
	}
	return err
}
