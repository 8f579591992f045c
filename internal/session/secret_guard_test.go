package session

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/store"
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
	encoded := base64.StdEncoding.EncodeToString([]byte("a postgres://app:hunter2@db"))
	for name, c := range map[string]struct {
		files map[string]string
		want  error
	}{
		"a word in a file of the base":  {map[string]string{"config.yml": "url: postgres://db\n"}, nil},
		"a word in a path of the base":  {map[string]string{"redis/init.lua": "return 2\n"}, nil},
		"a secret that has such a word": {map[string]string{"a": "postgres://app:hunter2@db\n"}, errSecretInFiles},
		"a known line of a secret":      {map[string]string{"parser.go": "// Reads -----BEGIN KEY-----.\n"}, nil},
		"a secret in wrapped base64":    {map[string]string{"a": encoded[:20] + "\n" + encoded[20:]}, errSecretInFiles},
		"a secret with one known line":  {map[string]string{"a": key + "\n"}, errSecretInFiles},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := branchtest.New(t, base)
			step := f.Turn(c.files)
			s := openSession(t, f)
			s.secrets.setStored(secrets)
			snapshot := workspace.Snapshot{Before: step.From, Tree: step.To, Pack: []byte{}}
			assert.Equal(t, c.want, s.secretGuard().check(t.Context(), snapshot))
		})
	}
}

func TestAPasswordThatTheBaseHasIsNotMasked(t *testing.T) {
	t.Parallel()
	f := branchtest.New(t, map[string]string{"config.yml": "url: postgres://localhost\n"})
	for name, text := range map[string]string{"POSTGRES_PASSWORD": "postgres", "OTHER": "hunter2"} {
		_, err := f.Store.ChangeValue(t.Context(), "acme/shop", name, func(v *store.Value, _ []store.Value) error {
			v.Secret = true
			v.Text = text
			return nil
		})
		require.NoError(t, err)
	}
	s := openSession(t, f)
	require.NoError(t, s.loadSecrets(t.Context(), s.branch.Repo))
	assert.Equal(t, "postgres://app:***@db", s.mask("postgres://app:hunter2@db"))
	_, maskedInShell := s.shellValues()
	assert.Equal(t, []string{"hunter2"}, maskedInShell)

	f.Turn(map[string]string{"config.yml": "url: postgres://db\n"})
	commit, _, err := f.Branch().Commit(t.Context(), f.Task(), "Move the postgres host\n\nUse postgres with hunter2.")
	require.NoError(t, err)
	commits, err := s.branch.Mirror.CommitsBeyond(t.Context(), commit, branch.Published(f.Task()))
	require.NoError(t, err)
	assert.Contains(t, commits[0].Message, "Use postgres with ")
	assert.NotContains(t, commits[0].Message, "hunter2")
}
