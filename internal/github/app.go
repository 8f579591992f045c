package github

import (
	"context"
	"crypto/rsa"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/handoff/handoff/internal/fault"
)

// App is a GitHub App's identity and secrets. Its JSON is a storage format.
type App struct {
	ID   int64  `json:"id"`
	Slug string `json:"slug"`
	// PrivateKey is in PEM.
	PrivateKey    string `json:"private_key"`
	ClientID      string `json:"client_id"`
	ClientSecret  string `json:"client_secret"`
	WebhookSecret string `json:"webhook_secret"`
	// PageURL is the address of the App's page, as GitHub returned it. Only GitHub with data residency (*.ghe.com)
	// needs it: there the address includes the App's owner, so it cannot be built from the slug.
	PageURL string `json:"page_url,omitempty"`
	// Public means that Handoff created the App as a public one.
	Public bool `json:"public,omitempty"`
}

// signer is an App with its private key parsed, ready to sign JWTs.
type signer struct {
	App
	key *rsa.PrivateKey
}

func newSigner(app App) (*signer, error) {
	if app.ID <= 0 || app.Slug == "" {
		return nil, fault.Permanent("Copy both from the App's settings on GitHub.",
			"the GitHub App lacks its ID or its slug")
	}
	// The parser accepts PKCS #8 too, to which secret stores often convert GitHub's PKCS #1.
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(app.PrivateKey))
	if err != nil {
		return nil, fault.Permanent("Generate a private key in the App's settings on GitHub, and give the whole file.",
			"the GitHub App's private key is not an RSA key in PEM")
	}
	return &signer{App: app, key: key}, nil
}

// credential returns a JWT that authenticates as the App. GitHub lets one last ten minutes. It is backdated by a
// minute, and expires a minute early, in case the two clocks differ.
func (s *signer) credential(context.Context) (credential, error) {
	now := time.Now()
	claims := jwt.MapClaims{"iss": s.ID, "iat": now.Add(-time.Minute).Unix(), "exp": now.Add(9 * time.Minute).Unix()}
	token, err := jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(s.key)
	if err != nil {
		err = fault.Permanent(fixAppKey, "signing with the GitHub App's private key: %w", err)
		return credential{}, fault.Widespread(err)
	}
	return credential{holder: appAccount, token: token, name: "app", quota: "app"}, nil
}
