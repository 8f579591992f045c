package secret_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/secret"
)

func TestASealedValueOpensOnlyWithItsKeyAndLabel(t *testing.T) {
	box, err := secret.NewBox("0123456789abcdef")
	require.NoError(t, err)
	other, err := secret.NewBox("fedcba9876543210")
	require.NoError(t, err)
	sealed := box.Seal("token", []byte("value"))

	opened, err := box.Open("token", sealed)
	require.NoError(t, err)
	assert.Equal(t, "value", string(opened))
	_, err = box.Open("another", sealed)
	assert.Error(t, err)
	_, err = other.Open("token", sealed)
	assert.ErrorContains(t, err, "cannot decrypt the stored token")
	_, err = secret.NewBox("short")
	assert.ErrorContains(t, err, "at least 16")
}

func TestTheKeyFileIsPrivateAndStable(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret.key")
	first, err := secret.KeyFromFile(path)
	require.NoError(t, err)
	second, err := secret.KeyFromFile(path)
	require.NoError(t, err)
	assert.Equal(t, first, second)
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestMaskerHidesWholeSecrets(t *testing.T) {
	mask := secret.Masker(secret.Likely("sk-12345", "sk-12345-longer", "", "none")...)
	assert.Equal(t, "*** *** none", mask("sk-12345-longer sk-12345 none"))
}

func TestASecretIsMaskedInJSONAndLineByLine(t *testing.T) {
	mask := secret.Masker("true", `pa"ss<`, "first line\nsecond line\n")
	assert.Equal(t, "2: ***", mask("2: second line"))
	assert.JSONEq(t, `{"true": true, "a": ["*** ***", 1.50]}`,
		string(secret.MaskJSON([]byte(`{"true":true,"a":["pa\"ss\u003c true",1.50]}`), mask)))
}

func TestEncodedFormsAreMasked(t *testing.T) {
	mask := secret.Masker(`a"b&Secret123`, "k3y^Secret|888", "p/w (1)+", "<")
	for _, form := range []string{
		`a\"b&Secret123`, `a\"b\u0026Secret123`, `a%22b\u0026Secret123`, "k3y%5ESecret%7C888",
		"p%2Fw+%281%29%2B", "p%2Fw%20%281%29%2B", "p%2Fw%20(1)%2B", "p/w%20%281%29+",
	} {
		assert.Equal(t, "/***/", mask("/"+form+"/"), form)
	}
	assert.Equal(t, `\u003c`, mask(`\u003c`), "a value too short to mask has no forms")
	assert.JSONEq(t, `["***"]`, string(secret.MaskJSON([]byte(`["\u0070\/w (1)+"]`), mask)))
}
