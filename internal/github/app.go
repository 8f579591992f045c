package github

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"time"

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
	// PageURL is the App's page as GitHub gave it. Only data residency needs it: there it names the App's owner.
	PageURL string `json:"page_url,omitempty"`
}

// signer is an App with its key parsed.
type signer struct {
	App
	key *rsa.PrivateKey
}

func newSigner(app App) (*signer, error) {
	if app.ID <= 0 || app.Slug == "" {
		return nil, fault.Permanent("Copy both from the App's settings on GitHub.",
			"the GitHub App lacks its ID or its slug")
	}
	key := parseRSAKey(app.PrivateKey)
	if key == nil {
		return nil, fault.Permanent("Generate a private key in the App's settings on GitHub, and give the whole file.",
			"the GitHub App's private key is not an RSA key in PEM")
	}
	return &signer{App: app, key: key}, nil
}

// parseRSAKey also takes PKCS #8, to which secret stores often convert GitHub's PKCS #1.
func parseRSAKey(text string) *rsa.PrivateKey {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
		return key
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
	key, _ := parsed.(*rsa.PrivateKey)
	return key
}

// credential returns a JWT. GitHub allows ten minutes, of which one at each end is left for clock drift.
func (s *signer) credential(context.Context) (credential, error) {
	encode := base64.RawURLEncoding.EncodeToString
	now := time.Now()
	claims := fmt.Appendf(nil, `{"iat":%d,"exp":%d,"iss":%d}`, now.Add(-time.Minute).Unix(),
		now.Add(9*time.Minute).Unix(), s.ID)
	signed := encode([]byte(`{"alg":"RS256","typ":"JWT"}`)) + "." + encode(claims)
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(rand.Reader, s.key, crypto.SHA256, digest[:])
	if err != nil {
		return credential{}, fault.Widespread(
			fault.Permanent(fixAppKey, "signing with the GitHub App's private key: %w", err),
		)
	}
	return credential{holder: theApp, token: signed + "." + encode(signature), name: "app", quota: "app"}, nil
}
