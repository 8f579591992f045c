package secret_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/handoff/handoff/internal/secret"
)

func TestAStreamMasksAsMaskerDoesHoweverItIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`a{5,8}[ab]{0,4}`), 0, 4).Draw(t, "secrets")
		chunks := rapid.SliceOf(rapid.StringMatching(`a{0,9}[ab]{0,2}`)).Draw(t, "chunks")
		var out strings.Builder
		stream := secret.NewStream(&out, secrets...)
		for _, chunk := range chunks {
			n, err := stream.Write([]byte(chunk))
			require.NoError(t, err)
			require.Len(t, chunk, n)
		}
		require.NoError(t, stream.Flush())
		assert.Equal(t, secret.Masker(secrets...)(strings.Join(chunks, "")), out.String())
	})
}

func TestAStreamHoldsBackOnlyWhatMayStartASecret(t *testing.T) {
	var out strings.Builder
	stream := secret.NewStream(&out, "sk-12345")
	for _, step := range [][2]string{
		{"key: sk-1", "key: "}, {"2345", "key: ***"}, {" sk", "key: *** "}, {"y", "key: *** sky"},
	} {
		_, err := stream.Write([]byte(step[0]))
		require.NoError(t, err)
		assert.Equal(t, step[1], out.String())
	}
}
