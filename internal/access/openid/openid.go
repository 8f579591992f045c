// Package openid signs people in at an OpenID Connect provider.
package openid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/handoff/handoff/internal/store"
)

const requestTimeout = 15 * time.Second

var (
	// ErrSignedOut means that the provider no longer accepts a person's refresh token.
	ErrSignedOut = errors.New("the provider has ended the sign-in")
	// ErrOnlyAtSignIn means that the provider says nothing of groups in answer to a refresh token.
	ErrOnlyAtSignIn = errors.New("the provider names groups only at a sign-in")
)

// Client is Handoff's registration at one provider.
type Client struct {
	provider    *oidc.Provider
	config      oauth2.Config
	groupsClaim string
}

// Person is what the provider says of someone who has signed in.
type Person struct {
	Subject, Name, Email string
	Groups               []string
	// RefreshToken is empty if the provider gave none.
	RefreshToken string
}

// Attempt holds the random values that tie one sign-in to the browser that began it.
type Attempt struct{ State, Verifier string }

// nonce needs no secret of its own: it is sent beside the state, and is as new as that.
func (a Attempt) nonce() string { return a.State }

func withTimeout(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: requestTimeout})
}

// Discover reads the provider's addresses from its issuer.
func Discover(ctx context.Context, settings store.OpenID, callback string) (*Client, error) {
	provider, err := oidc.NewProvider(withTimeout(ctx), settings.Issuer)
	if err != nil {
		return nil, fmt.Errorf("reading the provider's configuration: %w", err)
	}
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	if err := provider.Claims(&offered); err != nil {
		return nil, fmt.Errorf("reading the provider's scopes: %w", err)
	}
	scopes := []string{oidc.ScopeOpenID, "profile", "email"}
	// Some providers give groups or a refresh token only under these scopes. The others refuse an unknown scope.
	for _, scope := range []string{"groups", oidc.ScopeOfflineAccess} {
		if slices.Contains(offered.Scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	return &Client{provider: provider, groupsClaim: settings.GroupsClaim, config: oauth2.Config{
		ClientID:     settings.ClientID,
		ClientSecret: settings.ClientSecret,
		Endpoint:     provider.Endpoint(),
		RedirectURL:  callback,
		Scopes:       scopes,
	}}, nil
}

// AuthorizeURL returns where to send a person to sign in.
func (c *Client) AuthorizeURL(attempt Attempt) string {
	return c.config.AuthCodeURL(
		attempt.State,
		oidc.Nonce(attempt.nonce()),
		oauth2.S256ChallengeOption(attempt.Verifier),
	)
}

// SignIn exchanges the code that the provider sent back for the person.
func (c *Client) SignIn(ctx context.Context, attempt Attempt, code string) (Person, error) {
	ctx = withTimeout(ctx)
	token, err := c.config.Exchange(ctx, code, oauth2.VerifierOption(attempt.Verifier))
	// The refusal's own text is left out, since it may quote the client's secret.
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return Person{}, fmt.Errorf("the provider refused the sign-in (%.60s). Try again, or have an admin check the "+
			"client's ID and secret", cmp.Or(refusal.ErrorCode, refusal.Response.Status))
	}
	if err != nil {
		return Person{}, fmt.Errorf("asking the provider for a token: %w", err)
	}
	identity, said, err := c.readIDToken(ctx, token)
	if err != nil {
		return Person{}, err
	}
	if identity.Nonce != attempt.nonce() || identity.Subject == "" {
		return Person{}, errors.New("the provider's ID token is not for this sign-in")
	}
	if err := c.addUserInfo(ctx, token, identity.Subject, said); err != nil {
		return Person{}, err
	}
	person := Person{Subject: identity.Subject, Groups: said.texts(c.groupsClaim), RefreshToken: token.RefreshToken}
	person.Name = cmp.Or(said.text("name"), said.text("preferred_username"), said.text("email"))
	// Commits credit this address, so one that the provider doubts is left out.
	if fmt.Sprint(said["email_verified"]) != "false" {
		person.Email = said.text("email")
	}
	return person, nil
}

// Refresh asks for a person's groups again. Even with an error, the result has the refresh token to use next.
func (c *Client) Refresh(ctx context.Context, subject, refreshToken string) (Person, error) {
	ctx = withTimeout(ctx)
	person := Person{Subject: subject, RefreshToken: refreshToken}
	token, err := c.config.TokenSource(ctx, &oauth2.Token{RefreshToken: refreshToken}).Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if refusal.ErrorCode == "invalid_grant" {
			return person, ErrSignedOut
		}
		return person, fmt.Errorf("the provider refused the refresh token (%.60s)",
			cmp.Or(refusal.ErrorCode, refusal.Response.Status))
	}
	if err != nil {
		return person, fmt.Errorf("asking the provider for a token: %w", err)
	}
	person.RefreshToken = token.RefreshToken
	said := claims{}
	hasIDToken := token.Extra("id_token") != nil
	if hasIDToken {
		var identity *oidc.IDToken
		identity, said, err = c.readIDToken(ctx, token)
		if err != nil {
			return person, err
		}
		if identity.Subject != subject {
			return person, ErrSignedOut
		}
	}
	if err := c.addUserInfo(ctx, token, subject, said); err != nil {
		return person, err
	}
	if !hasIDToken && said.find(c.groupsClaim) == nil {
		return person, ErrOnlyAtSignIn
	}
	person.Groups = said.texts(c.groupsClaim)
	return person, nil
}

func (c *Client) readIDToken(ctx context.Context, token *oauth2.Token) (*oidc.IDToken, claims, error) {
	signed, _ := token.Extra("id_token").(string)
	identity, err := c.provider.VerifierContext(ctx, &oidc.Config{ClientID: c.config.ClientID}).Verify(ctx, signed)
	if err != nil {
		return nil, nil, fmt.Errorf("checking the provider's ID token: %w", err)
	}
	said := claims{}
	if err := identity.Claims(&said); err != nil {
		return nil, nil, fmt.Errorf("reading the provider's ID token: %w", err)
	}
	return identity, said, nil
}

// addUserInfo adds the claims of the user info, if the ID token has left the groups out.
func (c *Client) addUserInfo(ctx context.Context, token *oauth2.Token, subject string, said claims) error {
	if said.find(c.groupsClaim) != nil || c.provider.UserInfoEndpoint() == "" {
		return nil
	}
	info, err := c.provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		return fmt.Errorf("asking the provider for the person's groups: %w", err)
	}
	if info.Subject != subject {
		return errors.New("the provider described another person than the one who signed in")
	}
	return info.Claims(&said)
}

type claims map[string]any

// find returns a claim by its name, or else by a path such as realm_access.roles.
func (c claims) find(name string) any {
	if value, ok := c[name]; ok {
		return value
	}
	outer, rest, _ := strings.Cut(name, ".")
	if inner, ok := c[outer].(map[string]any); ok {
		return claims(inner).find(rest)
	}
	return nil
}

func (c claims) text(name string) string {
	text, _ := c[name].(string)
	return text
}

// texts reads a list. Some providers send a list of one as a plain string.
func (c claims) texts(name string) (texts []string) {
	values, isList := c.find(name).([]any)
	if !isList {
		values = []any{c.find(name)}
	}
	for _, value := range values {
		if text, ok := value.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}
