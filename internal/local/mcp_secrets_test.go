package local

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/secret"
)

func TestARunMasksItsServersCredentials(t *testing.T) {
	t.Setenv("PLAIN", "hunter-09")
	r := &run{out: &output{}, Options: Options{Dir: t.TempDir(), MCPConfigs: []string{`{
		"a": {"url": "https://me:hunter-01@h.test/mcp?api_key=hunter%2D02&accessToken=hunter-03&site=north-west",
			"headers": {"Authorization": "Bearer hunter-04", "X-Api-Key": "$PLAIN", "Accept": "text/plain"}},
		"b": {"command": "b", "args": ["--token", "hunter-05", "--api-key=hunter-06",
				"--header=Authorization: Basic hunter-07", "some/file"],
			"env": {"DATABASE_URL": "postgres://u:pass@h/d", "DB": "Server=h;Password=hunter-08"}}}`}}}
	r.config.Repo = &repoconfig.Config{}
	assert.NoError(t, r.configureMCP())
	for _, mask := range []func(string) string{r.config.Redact, r.out.mask, secret.Masker(r.env.Secrets...)} {
		for _, n := range "123456789" {
			assert.Equal(t, "***", mask("hunter-0"+string(n)), string(n))
		}
		assert.Equal(t, "*** pass north-west text/plain some/file",
			mask("postgres://u:pass@h/d pass north-west text/plain some/file"))
	}
}
