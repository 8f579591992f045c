// Package scantest makes up credentials at run time, so that no scanner finds one in this repository.
package scantest

import (
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
)

// Token returns what looks like a GitHub token. The same seed gives the same token.
func Token(seed string) string {
	sum := sha512.Sum512([]byte(seed))
	return "ghp" + "_" + hex.EncodeToString(sum[:18])
}

// PrivateKey returns what looks like an RSA key, in four lines.
func PrivateKey(seed string) string {
	const kind = "RSA PRIVATE" + " KEY-----\n"
	sum := sha512.Sum512([]byte(seed))
	body := base64.StdEncoding.EncodeToString(sum[:])
	return "-----BEGIN " + kind + body[:64] + "\n" + body[64:] + "\n-----END " + kind
}
