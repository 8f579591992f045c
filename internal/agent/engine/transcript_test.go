package engine

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
)

// hostShell is a Sandbox that can only run scripts, on this machine.
type hostShell struct{ Sandbox }

func (hostShell) Script(ctx context.Context, script string, stdin []byte, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "bash", append([]string{"-c", script, "bash"}, args...)...)
	cmd.Stdin = bytes.NewReader(stdin)
	return cmd.Output()
}

func TestATranscriptIsBehindUntilItHasTheLastResult(t *testing.T) {
	files := &transcript{
		sandbox: hostShell{},
		dir:     t.TempDir(),
		folder:  ".",
		read:    map[string]int{},
		cfg: &agent.Config{
			Redact:         func(text string) string { return text },
			SaveAttachment: func(context.Context, string, []byte) (string, error) { return "id", nil },
		},
	}
	var written []byte
	isBehindAfter := func(line, lastCall string) bool {
		written = append(written, line+"\n"...)
		require.NoError(t, os.WriteFile(filepath.Join(files.dir, "s.jsonl"), written, 0o600))
		added, err := files.save(t.Context(), lastCall)
		require.NoError(t, err)
		require.Len(t, added.Parts, 1)
		return added.Behind
	}

	assert.False(t, isBehindAfter(`{"call": "c1", "result": "c1"}`, "c1"))
	assert.True(t, isBehindAfter(`{"call": "c2"}`, "c2"))
	assert.True(t, isBehindAfter(`{"note": ""}`, ""))
	assert.False(t, isBehindAfter(`{"result": "c2"}`, ""))
}
