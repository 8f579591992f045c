package secret_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/secret"
)

const madeUp = "made-up?>>?~value/9f8e7d6c"

func wrap(text string, width int, gap string) string {
	var lines []string
	for line := range slices.Chunk([]byte(text), width) {
		lines = append(lines, string(line))
	}
	return strings.Join(lines, gap)
}

func TestASecretIsMaskedInEveryEncodingHoweverItIsWrappedAndSplit(t *testing.T) {
	mask := secret.Masker(madeUp)
	for name, encode := range map[string]func([]byte) string{
		"base64":    base64.StdEncoding.EncodeToString,
		"URL-safe":  base64.RawURLEncoding.EncodeToString,
		"hex":       hex.EncodeToString,
		"upper hex": func(b []byte) string { return strings.ToUpper(hex.EncodeToString(b)) },
	} {
		for before := range 18 {
			encoded := encode([]byte(strings.Repeat("\xff", before) + madeUp + "\xff\xff"))
			outside := len(encoded) - len(encode([]byte(madeUp)))
			for _, gap := range []string{"", "\n", "\r\n", "\n    ", `\n`, "\n12. ", "\n  7\t", "\n+", "\"\n  \""} {
				text := wrap(encoded, 20, gap)
				label := fmt.Sprintf("%s: %q", name, text)
				// What is left has room only for the bytes around the secret.
				left := func(masked string) int { return len(strings.ReplaceAll(masked, gap, "")) - len("***") }
				if gap != "\n+" || !strings.Contains(text, "\n++") {
					assert.LessOrEqual(t, left(mask(text)), outside+3, label)
				}

				var out strings.Builder
				stream := secret.NewStream(&out, madeUp)
				for i := range len(text) {
					_, err := stream.Write([]byte{text[i]})
					require.NoError(t, err)
				}
				require.NoError(t, stream.Flush())
				assert.LessOrEqual(t, left(out.String()), outside+6, label)
			}
		}
	}
	assert.Equal(t, "***", mask(wrap(hex.EncodeToString([]byte(madeUp)), 2, " ")))
}

func TestAShortSecretIsMaskedWhereItIsEncodedAlone(t *testing.T) {
	mask := secret.Masker("abcd")
	assert.Equal(t, "*** *** ***", mask("YWJjZA== YWJjZAo= 61626364"))
	assert.Equal(t, "xYWJjZx", mask("xYWJjZx"), "five characters turn up by chance")
}

func TestAStreamDoesNotDelayALineThatEndsAsAnEncodedSecretStarts(t *testing.T) {
	var out strings.Builder
	_, err := secret.NewStream(&out, madeUp).Write([]byte("listening on port 8086\n"))
	require.NoError(t, err)
	assert.Equal(t, "listening on port 8086\n", out.String())
}

func BenchmarkMasker(b *testing.B) {
	mask := secret.Masker(madeUp, "another-value", "sk-0123456789abcdef")
	text := strings.Repeat("ok  \tgithub.com/acme/shop/internal/orders\t0.312s\n", 1000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		mask(text)
	}
}
