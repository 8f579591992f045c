package git

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/fault"
)

func TestOnlyAServersFailureIsAnOutage(t *testing.T) {
	for output, want := range map[string]bool{
		"fatal: unable to access 'x': The requested URL returned error: 503":    true,
		"fatal: unable to access 'x': Could not resolve host: git.example.test": true,
		"error: RPC failed; HTTP 502 curl 22":                                   true,
		"ssh: connect to host git.example.test port 22: Connection refused":     true,
		"error: RPC failed; HTTP 413 curl 22":                                   false,
		"fatal: unable to access 'x': The requested URL returned error: 403":    false,
		"fatal: write error: No space left on device\nfatal: early EOF":         false,
		"fatal: unable to access 'x': SSL certificate problem: self-signed":     false,
	} {
		assert.Equal(t, want, fault.IsOutage(Remote{}.classify(&commandError{verb: "fetch", output: output})), output)
	}
}

func TestAPushThatGitHubFailedToStoreIsNoRule(t *testing.T) {
	const rejected = "!\tabc:refs/heads/copilot/x\t[remote rejected] "
	assert.True(t, serverRejection.MatchString(rejected+"(failure)\n"))
	assert.False(t, serverRejection.MatchString(rejected+"(pre-receive hook declined)\n"))
}
