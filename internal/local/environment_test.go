package local

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestANamedSecretIsMaskedAlthoughItIsShort(t *testing.T) {
	environ := []string{"PIN=hunter2", "DB_PASSWORD=postgres", "USE_TOKEN=False"}
	assert.Equal(t, []string{"hunter2"}, Scrub(environ, []string{"PIN"}, nil, "ollama").Secrets)
}

func TestANamedSecretThatCannotBeMaskedIsRefused(t *testing.T) {
	t.Setenv("PIN", "123")
	assert.ErrorContains(t, checkMaskable([]string{"UNSET_PIN", "PIN"}), "PIN has fewer than 4")
	assert.NoError(t, checkMaskable([]string{"UNSET_PIN"}))
}
