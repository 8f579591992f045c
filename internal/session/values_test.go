package session

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/workspace"
)

func TestOnlyASecretThatTheBaseLacksUndoesATurn(t *testing.T) {
	t.Parallel()
	const key = "-----BEGIN KEY-----\nshort\n-----END KEY-----"
	secrets := []string{"postgres", "redis", "postgres://app:hunter2@db", key}
	base := map[string]string{
		"config.yml":     "url: postgres://localhost\n",
		"redis/init.lua": "return 1\n",
		"parser.go":      "// Skips -----BEGIN KEY-----.\n",
	}
	for name, c := range map[string]struct {
		files map[string]string
		want  error
	}{
		"a word in a file of the base":  {map[string]string{"config.yml": "url: postgres://db\n"}, nil},
		"a word in a path of the base":  {map[string]string{"redis/init.lua": "return 2\n"}, nil},
		"a secret that has such a word": {map[string]string{"a": "postgres://app:hunter2@db\n"}, errSecretInFiles},
		"a secret with one known line":  {map[string]string{"a": key + "\n"}, errSecretInFiles},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := branchtest.New(t, base)
			step := f.Turn(c.files)
			s := openSession(t, f)
			s.secrets = secrets
			s.mask = secret.Masker(secrets...)
			snapshot := workspace.Snapshot{Before: step.From, Tree: step.To, Pack: []byte{}}
			assert.Equal(t, c.want, s.refuseSecretsIn(t.Context(), snapshot))
		})
	}
}
