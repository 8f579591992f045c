// Package secret encrypts what is stored, and masks secrets in what is shown.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff/handoff/internal/fault"
)

const minKeyLength = 16

// Box seals values with AES-256-GCM.
type Box struct {
	aead       cipher.AEAD
	signingKey []byte
}

// NewBox derives a box from the text of HANDOFF_SECRET_KEY.
func NewBox(key string) (*Box, error) {
	if len(key) < minKeyLength {
		return nil, fmt.Errorf("HANDOFF_SECRET_KEY needs at least %d characters; make one with: openssl rand -hex 32",
			minKeyLength)
	}
	derived, err := hkdf.Key(sha256.New, []byte(key), nil, "handoff stored secrets", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	signingKey, err := hkdf.Key(sha256.New, []byte(key), nil, "handoff signatures", 32)
	return &Box{aead, signingKey}, err
}

// Sign returns a message's HMAC-SHA256 in hexadecimal.
func (b *Box) Sign(message []byte) string {
	mac := hmac.New(sha256.New, b.signingKey)
	mac.Write(message)
	return hex.EncodeToString(mac.Sum(nil))
}

// Seal encrypts a value. The label says where the value is stored. Open needs the same label, so a sealed value cannot
// be copied to another field.
func (b *Box) Seal(label string, value []byte) string {
	return base64.StdEncoding.EncodeToString(b.aead.Seal(nil, nil, value, []byte(label)))
}

// Open decrypts what Seal returned for the same label.
func (b *Box) Open(label, sealed string) ([]byte, error) {
	value, err := base64.StdEncoding.DecodeString(sealed)
	if err != nil {
		return nil, cannotDecrypt(label)
	}
	value, err = b.aead.Open(nil, nil, value, []byte(label))
	if err != nil {
		return nil, cannotDecrypt(label)
	}
	return value, nil
}

func cannotDecrypt(label string) error {
	return fault.Permanent("Set HANDOFF_SECRET_KEY to the key that this database was first used with.",
		"the secret key cannot decrypt the stored %s", label)
}

// KeyFromFile returns the key in the file, which it creates on first use.
func KeyFromFile(path string) (string, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := createKey(path); err != nil {
			return "", fmt.Errorf("creating the secret key: %w", err)
		}
	}
	key, err := os.ReadFile(path)
	return strings.TrimSpace(string(key)), err
}

// createKey writes a new key to a temporary file and links it to path. Linking fails if the path exists, so processes
// that start at the same time all end up with the same complete key.
func createKey(path string) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "key-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(rand.Text() + rand.Text() + "\n")
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
