package agent_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/agent/permission"
	"github.com/handoff/handoff/internal/event"
	mt "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/repoconfig"
)

// configure writes files into the working directory, and loads them as its configuration.
func (h *harness) configure(files map[string]string) *harness {
	for name, content := range files {
		path := filepath.Join(h.Root, name)
		require.NoError(h.t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(h.t, os.WriteFile(path, []byte(content), 0o755))
	}
	h.Repo = repoconfig.Load(os.DirFS(h.Root), repoconfig.Options{})
	if len(h.Repo.Hooks) > 0 {
		h.Hooks = &hook.Runner{
			Hooks: h.Repo.Hooks, Root: h.Root, Exec: hook.ExecLocally([]string{"PATH=" + os.Getenv("PATH")}),
			Transcript: func(context.Context) (string, error) { return os.DevNull, nil },
		}
	}
	return h
}

func (h *harness) as(id string) *harness {
	profile, err := h.Repo.Profile(id)
	require.NoError(h.t, err)
	h.Profile = &profile
	return h
}

func profile(frontmatter string) string {
	return "---\ndescription: Helps\n" + frontmatter + "\n---\nBe brief."
}

// hooks is a hook file with one command for each event.
func hooks(t *testing.T, commands map[string]string) map[string]string {
	events := map[string]any{}
	for name, command := range commands {
		events[name] = []any{map[string]string{"bash": command}}
	}
	file, err := json.Marshal(map[string]any{"version": 1, "hooks": events})
	require.NoError(t, err)
	return map[string]string{".github/hooks/test.json": string(file)}
}

func patterns(t *testing.T, list string) []permission.Pattern {
	parsed, err := permission.Parse(list)
	require.NoError(t, err)
	return parsed
}

// asking makes the policy ask about the listed patterns. A run pauses at each question until the test puts
// an answer in the returned map.
func (h *harness) asking(list string) map[string]event.Answer {
	answers := map[string]event.Answer{}
	h.Policy = &permission.Policy{
		Ask:           patterns(h.t, list),
		AllowAllTools: true,
		AllowAllPaths: true,
		AllowAllURLs:  true,
		Root:          h.Root,
	}
	h.Ask = func(_ context.Context, question event.Question) (event.Answer, error) {
		if answer, ok := answers[question.ID]; ok {
			return answer, nil
		}
		return event.Answer{}, agent.ErrUnanswered
	}
	return answers
}

func (h *harness) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(h.Root, name))
	return string(content)
}

// last returns the newest request of the conversation that began with the text.
func (h *harness) last(prompt string) mt.Request {
	requests := h.server.Requests(prompt)
	require.NotEmpty(h.t, requests, prompt)
	return requests[len(requests)-1]
}

func toolNames(request mt.Request) string {
	var names []string
	for _, t := range request.Tools {
		names = append(names, t.Name)
	}
	return strings.Join(names, " ")
}

func delegate(agentType, prompt string) mt.Step {
	return mt.Call("task", mt.Args{"agent_type": agentType, "prompt": prompt})
}
