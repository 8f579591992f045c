package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	acp "github.com/coder/acp-go-sdk"
	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

// BenchmarkEngineStart times submission to an engine's first model request, beside the same program's own start outside
// Handoff. It fails if Handoff adds more than a second.
func BenchmarkEngineStart(b *testing.B) {
	for _, e := range realEngines {
		b.Run(e.kind, func(b *testing.B) {
			w := e.world(b)
			program := e.path(b)
			inHandoff := func() {
				w.waitIdle(w.submitTo(repoName, object{"prompt": "Look"}), "in_review")
			}
			w.timeFirstRequest(inHandoff) // The first task also clones the repository.
			samples := map[string][]time.Duration{}
			for b.Loop() {
				samples["task"] = append(samples["task"], w.timeFirstRequest(inHandoff))
				samples["own"] = append(
					samples["own"],
					w.timeFirstRequest(func() { promptDirectly(b, program, w.model.URL) }),
				)
			}
			medians := reportMedians(b, samples)
			require.Less(b, medians["task"]-medians["own"], 1000.0)
		})
	}
}

func (w *world) timeFirstRequest(run func()) time.Duration {
	asked := make(chan time.Time, 100)
	w.model.Script("", Func(func(Request) Step {
		asked <- time.Now()
		return Say("Nothing to do.")
	}))
	began := time.Now()
	run()
	require.NotEmpty(w.t, asked)
	return (<-asked).Sub(began)
}

// promptDirectly runs the program on this machine, with an empty home directory, until it has answered one prompt.
func promptDirectly(b *testing.B, program, modelURL string) {
	home := b.TempDir()
	config := fmt.Sprintf("model = %q\nmodel_provider = 'p'\nfeatures.plugins = false\nanalytics.enabled = false\n"+
		"model_providers.p = {name = 'p', base_url = '%s/v1', env_key = 'ANTHROPIC_API_KEY'}\n", Model, modelURL)
	require.NoError(b, os.WriteFile(filepath.Join(home, "config.toml"), []byte(config), 0o600))
	cmd := exec.Command(program)
	cmd.Env = []string{
		"PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH"), "HOME=" + home, "CODEX_HOME=" + home,
		"ANTHROPIC_BASE_URL=" + modelURL, "ANTHROPIC_API_KEY=" + APIKey, "ANTHROPIC_MODEL=" + Model,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	}
	input, err := cmd.StdinPipe()
	require.NoError(b, err)
	output, err := cmd.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, cmd.Start())
	defer func() {
		_ = input.Close()
		_ = cmd.Wait()
	}()
	ignore := func(context.Context, string, json.RawMessage) (any, *acp.RequestError) { return nil, nil }
	connection := acp.NewConnection(ignore, input, output)
	call := func(method string, params object) object {
		answer, err := acp.SendRequest[object](connection, b.Context(), method, params)
		require.NoError(b, err)
		return answer
	}
	call("initialize", object{"protocolVersion": 1})
	session := call("session/new", object{"cwd": home, "mcpServers": []any{}})["sessionId"]
	call("session/set_title", object{"sessionId": session, "title": "Look"})
	call("session/prompt", object{"sessionId": session, "prompt": []object{{"type": "text", "text": "Look"}}})
}
