package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

const (
	featureRepo = "bench/shop"
	// The size of a usual installation. usualTurns is the length of the long task, whose every turn adds a file.
	usualTasks, usualPeople, usualFiles, usualAgents, usualTurns = 1000, 20, 1000, 5, 20
	// usualComments are sent in one review, and usualAttachments in one message.
	usualFacts, usualComments, usualAttachments = 50, 3, 2

	longPrompt = "Number the pages"
)

// installation is a server that has been in use, with a plain git repository and one long task in review.
type installation struct {
	*world
	// size multiplies each of the usual numbers.
	size          int
	admin, member browser
	checkout      *cli
	longTask      apiTask
	// editingTask and eval are made at their first use.
	editingTask apiTask
	eval        apiEval
	// addedTasks counts the tasks that the benchmarks add.
	addedTasks int
	// rounds counts the reviews and the moves of the base.
	rounds int
	origin string
}

func newInstallation(b *testing.B, size int) *installation {
	data := b.TempDir()
	origin := filepath.Join(b.TempDir(), "origin.git")
	n := &installation{
		size:   size,
		origin: origin,
		world: newWorld(b, githubtest.RepoConfig{}).
			with("HANDOFF_DATA_DIR="+data, "HANDOFF_SECRET_KEY="+storetest.SecretKey),
	}
	n.seed(storetest.Open(b, filepath.Join(data, "handoff.db")), origin)
	files := map[string]string{"AGENTS.md": "Keep changes small.\n"}
	for i := range usualFiles * size {
		path := fmt.Sprintf("src/%d/file%d.go", i/50, i)
		files[path] = fmt.Sprintf("package shop\n\nconst Price%d = \"%0500d\"\n", i, i)
	}
	for i := range usualAgents * size {
		files[fmt.Sprintf(".github/agents/helper%d.md", i)] = profile("Help.")
	}
	require.NoError(b, exec.Command("git", "init", "-q", "--bare", "-b", "main", origin).Run())
	commitTo(b, origin, "", files)

	n.serve().
		must(http.MethodPost, "/api/repos", object{"name": featureRepo, "git_url": origin, "max_turns": 2000}, nil)
	n.admin = n.adminBrowser()
	invitation := url.Values{"name": {"Member"}, "email": {"member@example.test"}, "role:" + featureRepo: {"write"}}
	n.member = n.admin.invite(invitation)
	n.checkout = n.checkoutOf(origin)
	n.checkout.env = append(n.checkout.env, "TMPDIR="+b.TempDir(), "HANDOFF_MODEL_PROVIDER=anthropic",
		"HANDOFF_MODEL="+Model, "HANDOFF_MODEL_BASE_URL="+n.model.URL, "HANDOFF_MODEL_API_KEY="+APIKey)

	for i := range usualFacts * size {
		citations := []string{fmt.Sprintf("src/%d/file%d.go:3", i/50, i)}
		fact := object{"fact": fmt.Sprintf("Price %d is padded with zeros.", i), "citations": citations}
		n.must(http.MethodPost, "/api/repos/"+featureRepo+"/memories", fact, nil)
	}

	n.model.Script(longPrompt, n.turns(func(i int) Step {
		return Bash(fmt.Sprintf("seq -f 'var page%d_%%g = 1' 30 | tee page%d.go", i, i))
	})...)
	id := n.submitTo(featureRepo, object{"prompt": longPrompt})
	// Each turn gets its own timeout, because all of them together take long on a busy machine.
	for turn := range usualTurns * size {
		n.eventually("a turn", func() bool { return len(n.model.Requests(longPrompt)) > turn })
	}
	n.longTask = n.waitIdle(id, "in_review")
	n.model.Script(longPrompt, n.answers(Say("Done."))...)
	return n
}

// answers returns a script that gives one answer to each of the long task's follow-ups.
func (n *installation) answers(answer Step) []Step {
	return slices.Repeat([]Step{Weigh(1000, answer)}, usualTurns*n.size+100)
}

// turns returns the script of a long task. Each step reports few tokens, so that no compaction happens.
func (n *installation) turns(step func(int) Step) (steps []Step) {
	for i := range usualTurns * n.size {
		steps = append(steps, Weigh(1000, step(i)))
	}
	return append(steps, Say("Done."))
}

// seed writes people and tasks straight to the store, because running each task would take an hour in all. A tenth of
// the tasks stay open.
func (n *installation) seed(db *store.Store, origin string) {
	ctx := n.t.Context()
	_, err := db.SaveRepository(ctx,
		store.Repository{Name: featureRepo, GitURL: origin, Rules: task.Rules{MaxAttempts: 2}})
	require.NoError(n.t, err)
	var writing errgroup.Group
	writing.SetLimit(64)
	for i := range usualPeople * n.size {
		writing.Go(func() error {
			_, err := db.AddUser(ctx, store.User{Name: fmt.Sprint("Person ", i)}, store.Grants{})
			return err
		})
	}
	for i := range usualTasks * n.size {
		title := fmt.Sprintf("Fix topic%d in part%d", i%97, i)
		commit := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, i)))[:40]
		draft := task.Task{
			ID:        uuid.NewString(),
			Repo:      featureRepo,
			Title:     title,
			Prompt:    title + strings.Repeat(" and keep the tests passing", 10),
			Requester: task.Person{ID: 1, Name: "Admin"},
			BranchState: task.BranchState{
				BaseRef:   "main",
				HeadRef:   fmt.Sprint("copilot/fix-", i),
				HeadSHA:   commit,
				PushedSHA: commit,
				Commits:   []task.Commit{{SHA: commit}},
			},
			Conversation: task.Conversation{Summary: strings.Repeat("Done. ", 100)},
		}
		writing.Go(func() error {
			if _, err := db.CreateTask(ctx, draft); err != nil {
				return err
			}
			if _, err := db.Apply(ctx, draft.ID, task.StopRequested{}); err != nil {
				return err
			}
			if i%10 == 0 {
				return nil
			}
			_, err := db.Apply(ctx, draft.ID, task.CloseRequested{})
			return err
		})
	}
	require.NoError(n.t, writing.Wait())
	require.NoError(n.t, db.Close())
}

// submitSmall delegates a task that adds one file.
func (n *installation) submitSmall() string {
	n.addedTasks++
	prompt := fmt.Sprintf("Add note %d.", n.addedTasks)
	n.model.Script(prompt, Bash(fmt.Sprintf("echo note > note%d.txt", n.addedTasks)), Say("Done."))
	return n.submitTo(featureRepo, object{"prompt": prompt})
}
