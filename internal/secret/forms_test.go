package secret_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/secret"
)

func TestFormsFindASecretAsCredentialFilesHoldIt(t *testing.T) {
	const value = "s3cret/t0ken-value"
	forms := secret.Forms(value, "true", "localhost", "us-east-1", "Passw0rd",
		"-----BEGIN KEY-----\nbody-of-the-key\n-----END KEY-----\n")
	found := func(text string) bool {
		return slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(text, form) })
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		assert.True(t, found(base64.StdEncoding.EncodeToString([]byte(user+value))), user)
	}
	assert.True(t, found("https://a:s3cret%2Ft0ken-value@host"))
	assert.True(t, found("body-of-the-key") && found("Passw0rd"))
	assert.False(t, found(`if (true) connect("localhost", "us-east-1").expect("-----BEGIN KEY-----")`))
}
