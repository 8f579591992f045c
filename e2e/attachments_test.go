package e2e

import (
	"bytes"
	"image"
	"image/png"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/model/modeltest"
)

// saveOutside writes a file outside any checkout, and returns the flag that attaches it.
func saveOutside(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return "--attachment=" + path
}

func screenshot(t *testing.T) string {
	var data bytes.Buffer
	require.NoError(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, 8, 8))))
	return data.String()
}

// onAttachedText is a step that gets the paths of the text files that the model has been told of.
func onAttachedText(step func(paths []string) modeltest.Step) modeltest.Step {
	listed := regexp.MustCompile(`(?m)^- (\S+) \(text/plain\)$`)
	return modeltest.Func(func(r modeltest.Request) modeltest.Step {
		var paths []string
		for _, match := range listed.FindAllStringSubmatch(strings.Join(r.UserMessages(), "\n"), -1) {
			paths = append(paths, match[1])
		}
		return step(paths)
	})
}

func TestAttachmentsReachTheAgentOnAnyWorker(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).serve().enable(nil)
	readAll := onAttachedText(func(paths []string) modeltest.Step {
		return modeltest.Bash("cat " + strings.Join(paths, " ") + "; rm -f " + paths[0] + "; git status --short")
	})
	w.model.Script(
		"Fix the crash",
		readAll,
		modeltest.Call("ask_user", modeltest.Args{"question": "Is there more?"}),
		readAll,
		modeltest.Say("Done."),
		modeltest.Say("Seen."),
	)
	c := w.checkoutOf(w.repo.GitURL(w.writer))
	id := c.delegate("Fix the crash",
		saveOutside(t, "shot.png", screenshot(t)), saveOutside(t, "app.log", "first "+modeltest.APIKey+"\n")).ID
	w.waitIdle(id, "waiting_for_user")
	asked := w.model.Requests("Fix the crash")[1]
	assert.Len(t, asked.Messages[0].Images, 1)
	assert.Regexp(t, `first \*\*\*\n.*Read-only file system`, asked.LastToolResult())

	require.NoError(t, w.server.signal(os.Interrupt))
	c = w.serve().checkoutOf(w.repo.GitURL(w.writer))
	c.succeeds("task", "steer", id, "Yes, this", saveOutside(t, "app.log", "second\n"))
	w.eventually("the last request", func() bool { return len(w.model.Requests("Fix the crash")) == 4 })
	last := w.model.Requests("Fix the crash")[3]
	assert.Contains(t, last.ToolResults()[1], "Yes, this")
	assert.Contains(t, last.LastToolResult(), "first ***\nsecond\n")
	assert.Len(t, last.Messages[0].Images, 1)

	w.waitIdle(id, "in_review")
	c.succeeds("task", "steer", id, saveOutside(t, "alone.log", "third\n"))
	w.eventually("the file without a text", func() bool { return strings.Contains(w.log(id), "alone.log") })
}

func TestTheSecondOpinionGetsTheAttachmentsAndTheCitedPictures(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).serve().enable(nil)
	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"enabled_tools": withSecondOpinion}, nil)
	w.model.Script(firstLook,
		onAttachedText(func(paths []string) modeltest.Step { return modeltest.Bash("cat " + paths[0]) }),
		modeltest.Call("submit_review", modeltest.Args{"findings": []modeltest.Args{}}))
	w.model.Script("Fix the crash", modeltest.Bash("cp /handoff/attachments/*/shot.png after.png; echo >> after.png"),
		modeltest.Say("Mend it\n\n![After](after.png)"))
	id := w.checkoutOf(w.repo.GitURL(w.writer)).delegate("Fix the crash",
		saveOutside(t, "shot.png", screenshot(t)), saveOutside(t, "app.log", "the trace\n")).ID
	w.waitIdle(id, "in_review")

	reviewer := w.model.Requests(firstLook)[1]
	assert.Len(t, reviewer.Images(), 2)
	assert.Regexp(t, `shot.png is number 1 .*\n.*"After" \(the author's picture\) is number 2`, reviewer.Prompt())
	assert.Contains(t, reviewer.LastToolResult(), "the trace")
}

func TestRunKeepsItsAttachmentsForAResume(t *testing.T) {
	view := onAttachedText(func(paths []string) modeltest.Step {
		return modeltest.Call("view", modeltest.Args{"path": paths[0]})
	})
	c := newCLI(t, nil, modeltest.Say("Seen."), view, modeltest.Say("Read."))
	c.failsWith(2, "no such file", "run", "-p", "Look", "--attachment=missing.png")
	c.succeeds("run", "-p", "Look",
		saveOutside(t, "shot.png", screenshot(t)), saveOutside(t, "app.log", "key "+modeltest.APIKey))
	c.succeeds("run", "--continue", "-p", "Read the log")
	assert.Len(t, c.lastRequest().Messages[0].Images, 1)
	assert.Contains(t, c.lastRequest().LastToolResult(), "key ***")
}
