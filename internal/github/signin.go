package github

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/fault"
)

// UserToken lets the App act as a person. Refresh and Expires are zero if the App's tokens do not expire.
// Its JSON tags are a storage format.
type UserToken struct {
	Access  string    `json:"access"`
	Refresh string    `json:"refresh,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// AuthorizeURL returns where to send a person to sign in, or nothing without an App.
// The verifier is a secret of 43 to 128 URL-safe characters, which SignIn needs again.
func (c *Client) AuthorizeURL(redirect, state, verifier string) string {
	if c.app == nil {
		return ""
	}
	challenge := sha256.Sum256([]byte(verifier))
	return c.WebURL() + "/login/oauth/authorize?" + url.Values{
		"client_id": {c.app.ClientID}, "redirect_uri": {redirect}, "state": {state},
		"code_challenge": {base64.RawURLEncoding.EncodeToString(challenge[:])}, "code_challenge_method": {"S256"},
	}.Encode()
}

// SignIn exchanges the code from GitHub's redirect for the person's account and token.
func (c *Client) SignIn(ctx context.Context, redirect, code, verifier string) (User, UserToken, error) {
	if c.app == nil {
		return User{}, UserToken{}, fault.Permanent("Create the GitHub App on the setup page.",
			"signing in with GitHub: %w", ErrNoApp)
	}
	token, err := c.exchange(ctx, url.Values{
		"client_id": {c.app.ClientID}, "client_secret": {c.app.ClientSecret},
		"code": {code}, "redirect_uri": {redirect}, "code_verifier": {verifier},
	})
	if err != nil {
		return User{}, UserToken{}, err
	}
	account, _, err := c.apiAs(credential{holder: personAccount, token: token.Access}.fixed).Users.Get(ctx, "")
	if err != nil {
		return User{}, UserToken{}, c.classify(err, "asking %s who signed in", c.web.Host)
	}
	return userFrom(account), token, nil
}

// signInFixes maps GitHub's OAuth error codes to advice.
var signInFixes = map[string]string{
	"incorrect_client_credentials": "Give Handoff the App's current client ID and client secret.",
	"redirect_uri_mismatch":        "Add Handoff's address to the callback URLs in the App's settings on GitHub.",
	"unverified_user_email":        "Verify your primary email address on GitHub, then sign in again.",
}

// exchange posts a code or a refresh token to GitHub's OAuth endpoint, and returns the person's new token.
func (c *Client) exchange(ctx context.Context, form url.Values) (UserToken, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.WebURL()+"/login/oauth/access_token",
		strings.NewReader(form.Encode()))
	if err != nil {
		return UserToken{}, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Accept", "application/json")
	var response struct {
		Access      string `json:"access_token"`
		Refresh     string `json:"refresh_token"`
		ExpiresIn   int    `json:"expires_in"`
		Error       string
		Description string `json:"error_description"`
	}
	if _, err := c.apiAs(credential{}.fixed).Do(ctx, req, &response); err != nil {
		return UserToken{}, c.classify(err, "signing in with GitHub")
	}
	if response.Access == "" { // A refusal comes with status 200.
		fix := cmp.Or(signInFixes[response.Error], fixSignIn)
		reason := strings.TrimSuffix(cmp.Or(response.Description, response.Error, "it gave no token"), ".")
		return UserToken{}, fault.Permanent(fix, "GitHub refused the sign-in: %s", c.redact(reason))
	}
	token := UserToken{Access: response.Access, Refresh: response.Refresh}
	if response.ExpiresIn > 0 {
		token.Expires = time.Now().Add(time.Duration(response.ExpiresIn) * time.Second)
	}
	return token, nil
}
