package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

func TestPlainGitHasOwnersFromItsDefaultBranch(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{}).serve()
	local := gittest.New(t,
		map[string]string{"price.txt": "2\n", "CODEOWNERS": "*.txt @acme/sales ada@example.com\n*.md @writer\n"})
	w.must(http.MethodPost, "/api/repos", object{"name": "local/shop", "git_url": local.Dir}, nil)
	w.model.Script("price", setPrice("3"), Bash("echo '* @agent' > CODEOWNERS"), Say("Done."))
	id := w.submitTo("local/shop", object{"prompt": "Fix the price"})
	w.waitIdle(id, "in_review")

	var got struct {
		Owners []string
		Size   task.Size
	}
	w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, &got)
	assert.Equal(t, []string{"@acme/sales", "ada@example.com"}, got.Owners)
	assert.Equal(t, task.Size{Files: 2, Additions: 2, Deletions: 3}, got.Size)
}
