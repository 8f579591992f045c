package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

// peerSessions are run. The pages of the peer's program are then spread over as many sessions as Handoff had.
const peerSessions = 20

// weighPeer returns the highest PSS, in MiB for each session, of Claude Code at the same chores.
func (w *world) weighPeer(claude string, sessions int) (peak float64) {
	model := w.modelForClaude()
	defer model.Close()
	var pids []int
	var dirs []string
	var running errgroup.Group
	for i := range peerSessions {
		dir := w.t.TempDir()
		prompt := fmt.Sprintf("Peer %d.", i)
		require.NoError(w.t, exec.Command("git", "clone", "-q", w.repo.Dir, dir).Run())
		w.model.Script(prompt, slowly(chore(i, claudeTools(dir)))...)
		cmd := exec.CommandContext(w.t.Context(), claude, "-p", prompt, "--permission-mode", "dontAsk",
			"--allowedTools", "Bash,Read,Edit,Grep")
		cmd.Dir = dir
		cmd.Env = []string{
			"PATH=" + os.Getenv("PATH"),
			"HOME=" + w.t.TempDir(),
			"SHELL=/bin/bash",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			"ANTHROPIC_BASE_URL=" + model.URL,
			"ANTHROPIC_API_KEY=" + APIKey,
			"ANTHROPIC_MODEL=" + Model,
		}
		var output strings.Builder
		cmd.Stdout = &output
		cmd.Stderr = &output
		require.NoError(w.t, cmd.Start())
		pids = append(pids, cmd.Process.Pid)
		dirs = append(dirs, dir)
		running.Go(func() error {
			if err := cmd.Wait(); err != nil {
				return fmt.Errorf("%w: %s", err, &output)
			}
			return nil
		})
	}
	ended := make(chan error, 1)
	go func() { ended <- running.Wait() }()
	for ; len(ended) == 0; time.Sleep(2 * modelLatency) {
		now := footprintOf(pids...)
		peak = max(peak, now.ownMiB/peerSessions+(now.pssMiB-now.ownMiB)/float64(sessions))
	}
	require.NoError(w.t, <-ended)
	for i, dir := range dirs {
		edited, err := os.ReadFile(filepath.Join(dir, sourcePath(i)))
		require.NoError(w.t, err)
		require.Contains(w.t, string(edited), fmt.Sprintf(`"done-%d"`, i))
	}
	return peak
}

// modelForClaude passes requests on without the system messages that Claude Code puts between turns, which the stand-in refuses.
func (w *world) modelForClaude() *httptest.Server {
	target, err := url.Parse(w.model.URL)
	require.NoError(w.t, err)
	return httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		var request object
		_ = json.NewDecoder(r.In.Body).Decode(&request) // The stand-in refuses what is left of a bad one.
		if messages, ok := request["messages"].([]any); ok {
			first := messages[0].(object)
			first["content"] = []object{
				{"type": "text", "text": fmt.Sprint(first["content"])},
			} // Scripts go by the first block.
			request["messages"] = slices.DeleteFunc(messages,
				func(m any) bool { return m.(object)["role"] == "system" })
		}
		body, _ := json.Marshal(request)
		r.Out.Body = io.NopCloser(bytes.NewReader(body))
		r.Out.ContentLength = int64(len(body))
	}})
}

func claudeTools(dir string) toolset {
	return toolset{
		read:   func(path string) Step { return Call("Read", Args{"file_path": filepath.Join(dir, path)}) },
		search: func(pattern string) Step { return Call("Grep", Args{"pattern": pattern}) },
		shell:  func(command string) Step { return Call("Bash", Args{"command": command}) },
		edit: func(path, from, to string) Step {
			return Call("Edit", Args{"file_path": filepath.Join(dir, path), "old_string": from, "new_string": to})
		},
	}
}
