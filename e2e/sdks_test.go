//go:build sdks

package e2e

import (
	"encoding/base64"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/model/modeltest"
)

// TestTheOfficialSDKs runs the same program in each language. `make test-sdks` installs them. The TypeScript SDK has
// more tests, in playwright/sdk.
func TestTheOfficialSDKs(t *testing.T) {
	sources, err := filepath.Abs("testdata/sdks")
	require.NoError(t, err)
	installed, err := filepath.Abs("../.tools/sdks")
	require.NoError(t, err)
	for language, command := range map[string][]string{
		"Go":     {installed + "/go-client"},
		"Python": {installed + "/python/bin/python", sources + "/python/client.py"},
		"Java":   {"java", "-cp", installed + "/java/*", sources + "/java/Client.java"},
	} {
		t.Run(language, func(t *testing.T) {
			c := newCLI(t, nil, modeltest.Call("look_up", modeltest.Args{"item": "tea"}), setPrice("3"),
				modeltest.Call("view", modeltest.Args{"path": "price.txt"}),
				modeltest.Call("create", modeltest.Args{"path": "new.txt", "file_text": "new"}),
				modeltest.Call("ask_user", modeltest.Args{"question": "Which kind?"}),
				modeltest.Say("Done."), modeltest.Say("Still done."))
			image := base64.StdEncoding.EncodeToString([]byte(screenshot(t)))
			program := exec.CommandContext(t.Context(), command[0], append(command[1:], image)...)
			program.Dir = c.Dir
			program.Env = append(c.env, "COPILOT_CLI_PATH="+binary)
			var complaints strings.Builder
			program.Stderr = &complaints
			printed, err := program.Output()
			require.NoError(t, err, "%s%s", printed, &complaints)

			assert.Equal(t, "model: "+modeltest.Model+
				"\nanswer: Done.\nanswer: Still done.\nattached: shot.png\nsessions: 1\n", string(printed))
			assert.Empty(t, complaints.String(), "an SDK logs each event that it cannot decode")
			assert.Equal(t, "3\nnew", c.read("price.txt")+c.read("new.txt"))
			last := c.lastRequest()
			assert.Len(t, last.Messages[0].Images, 1)
			assert.Equal(t, "tea costs 3", last.ToolResults()[0])
			assert.Contains(t, last.LastToolResult(), "Green")
		})
	}
}
