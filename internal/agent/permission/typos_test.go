package permission_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent/permission"
)

func TestATypoInAKindIsAnError(t *testing.T) {
	for _, typo := range []string{"shel(rm)", "writ", "wirte", "reads(.env)"} {
		_, err := permission.Parse(typo)
		assert.ErrorContains(t, err, "is not a kind of permission", typo)
	}
}

func TestGitGrepObeysARuleOnReading(t *testing.T) {
	deny, err := permission.Parse("read(.env)")
	require.NoError(t, err)
	policy := permission.Policy{Root: t.TempDir(), Deny: deny}
	for command, want := range map[string]permission.Verdict{
		"git grep KEY":        permission.Denied,
		"git grep KEY -- src": permission.Allowed,
	} {
		decision, err := policy.Decide(t.Context(),
			permission.Request{Tool: "bash", Arguments: []byte(`{"command": "` + command + `"}`)})
		require.NoError(t, err)
		assert.Equal(t, want, decision.Verdict, command)
	}
}
