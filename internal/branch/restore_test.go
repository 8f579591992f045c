package branch_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

const movesPerSeed = 30

// Seed 1 stores a tree twice, and 35 undoes a move of which only one half can be undone.
var seeds = []uint64{0, 1, 35}

// game is a task on a real remote and database, beside the reference model of it.
type game struct {
	*branch.Branch
	t      *testing.T
	random *rand.Rand
	origin gittest.Repo
	db     *store.Store
	lease  *store.Lease
	task   task.Task

	// files has everyone's changes, and pushed what the remote's branch has. moved means that a person pushed last.
	files, pushed files
	moved         bool
	steps         []step
	// turns has each turn's index in steps.
	turns    []int
	undoable []undoable
}

type undoable struct {
	step
	trees git.Step
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newGame(t *testing.T, seed uint64) *game {
	g := &game{t: t, random: rand.New(rand.NewPCG(seed, 0)), origin: gittest.New(t, nil)}
	g.files = files{}.edited(g.random).edited(g.random).edited(g.random)
	g.task = task.Task{
		ID:          "id",
		Repo:        "acme/shop",
		Title:       "Work",
		BranchState: task.BranchState{BaseRef: "main", BaseSHA: g.commit("main", "", g.files), HeadRef: "copilot/work"},
	}
	db := storetest.SQLite(t)
	must(db.SaveRepository(t.Context(), store.Repository{Name: g.task.Repo, GitURL: g.origin.Dir}))
	must(db.CreateTask(t.Context(), g.task))
	g.lease = must(db.Claim(t.Context(), store.Job{Kind: store.SessionJob, Subject: g.task.ID}, time.Hour))
	g.db = db
	g.changeWorker()
	return g
}

// changeWorker leaves nothing but the remote and the database.
func (g *game) changeWorker() {
	opener := branch.Opener{
		Store:    g.db,
		Settings: &settings.Settings{Store: g.db, Env: settings.Env{DataDir: g.t.TempDir()}},
	}
	g.Branch = must(opener.Open(g.t.Context(), g.task))
}

// commit has the remote's git make a commit of exactly these files.
func (g *game) commit(ref, parent string, all files) string {
	stream := "commit refs/heads/" + ref + "\nmark :1\ncommitter Ada <ada@example.com> 0 +0000\ndata 0\n"
	if parent != "" {
		stream += "from " + parent + "\ndeleteall\n"
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for path, f := range all {
		stream += fmt.Sprintf("M %s inline \"%s\"\ndata %d\n%s\n", f.mode, quote.Replace(path), len(f.content),
			f.content)
	}
	cmd := exec.Command("git", "-C", g.origin.Dir, "fast-import", "--quiet", "--force")
	cmd.Stdin = strings.NewReader(stream + "\nget-mark :1\n")
	output, err := cmd.CombinedOutput()
	require.NoError(g.t, err, "%s", output)
	return strings.TrimSpace(string(output))
}

// publish stores and pushes, and compares the remote with the model. The listings have each file's mode and hash.
func (g *game) publish(head string, checkpoints ...store.Checkpoint) {
	for _, checkpoint := range checkpoints {
		must(g.lease.Save(g.t.Context(), store.Progress{Checkpoint: &checkpoint}))
	}
	g.task.HeadSHA = head
	if head != g.task.PushedSHA {
		require.NoError(g.t, g.Push(g.t.Context(), g.task))
	}
	g.task.PushedSHA = head
	g.pushed = maps.Clone(g.files)
	require.Equal(g.t, g.origin.Git("ls-tree", "-r", g.commit("model", "", g.files)),
		g.origin.Git("ls-tree", "-r", g.task.HeadRef))
}

func (g *game) agentTurn(pushes bool) {
	ctx := g.t.Context()
	if g.moved {
		g.takeBack(nil, func(*branch.History) (branch.Work, error) { return branch.Work{}, nil })
	}
	turn := step{g.files, g.files.edited(g.random)}
	for len(turn.changed()) == 0 {
		turn.after = g.files.edited(g.random)
	}
	g.files = turn.after
	g.turns = append(g.turns, len(g.steps))
	g.steps = append(g.steps, turn)
	g.undoable = nil
	g.commit("sandbox", "", g.files)
	trees := git.Step{From: must(g.Tree(ctx, g.task)), To: must(g.Mirror.TreeOf(ctx, must(g.Fetch(ctx, "sandbox"))))}
	must(g.lease.Save(ctx, store.Progress{
		Checkpoint: &store.Checkpoint{
			Turn: len(g.turns),
			Tree: trees.To,
			Pack: must(g.Mirror.Pack(ctx, trees)),
		},
	}))
	if pushes {
		head, commit, err := g.Commit(ctx, g.task, "An attempt")
		require.NoError(g.t, err)
		if commit != nil {
			g.publish(head, *commit)
		}
	}
}

// personPushes keeps clear of the agent's unpushed work.
func (g *game) personPushes() {
	edit := step{g.pushed, g.pushed.edited(g.random)}
	unpushed := step{g.pushed, g.files}.changed()
	if slices.ContainsFunc(edit.changed(), func(path string) bool { return anyOverlaps(unpushed, path) }) {
		return
	}
	g.commit(g.task.HeadRef, g.origin.Git("rev-parse", g.task.HeadRef), edit.after)
	g.files = maps.Clone(g.files)
	g.pushed = edit.after
	g.moved = true
	for _, path := range edit.changed() {
		g.files.set(path, edit.after[path])
	}
}

func (g *game) takeBack(steps []step, work func(*branch.History) (branch.Work, error)) undoable {
	ctx := g.t.Context()
	tip := g.origin.Git("rev-parse", g.task.HeadRef)
	history := must(g.History(ctx, g.task))
	plan := must(history.Plan(ctx, must(work(history))))
	saved := must(history.Save(ctx, plan, "Take back", task.Person{Name: "Ada"}))

	want, skipped := g.files.takenBack(steps)
	done := step{g.files, want}
	require.ElementsMatch(g.t, done.changed(), plan.Restored)
	require.True(g.t,
		slices.EqualFunc(skipped, plan.Skipped, func(path string, skip rewind.Skip) bool { return path == skip.Path }),
		"%q, %q", skipped, plan.Skipped)
	g.files = want
	g.steps = append(g.steps, done)
	g.moved = false
	if plan.Followed != "" {
		g.task.PushedSHA = plan.Followed
		g.task.FollowedSHA = plan.Followed
	}
	g.publish(saved.Head, saved.Checkpoints...)
	g.origin.Git("merge-base", "--is-ancestor", tip, g.task.HeadRef)
	return undoable{done, git.Step{From: plan.Before, To: plan.After}}
}

func (g *game) rewind() {
	turn := 1 + g.random.IntN(len(g.turns))
	done := g.takeBack(g.steps[g.turns[turn-1]:],
		func(h *branch.History) (branch.Work, error) { return h.Since(g.t.Context(), turn) })
	g.undoable = append(g.undoable, done)
}

func (g *game) undo() {
	last := g.undoable[len(g.undoable)-1]
	g.undoable = g.undoable[:len(g.undoable)-1]
	g.takeBack([]step{last.step}, func(h *branch.History) (branch.Work, error) {
		return h.Between(g.t.Context(), last.trees.From, last.trees.To)
	})
}

func TestRandomTurnsPushesRewindsAndUndosMatchAModel(t *testing.T) {
	for _, seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			g := newGame(t, seed)
			g.agentTurn(true)
			for range movesPerSeed {
				switch move := g.random.IntN(12); {
				case move < 4 && len(g.undoable) > 0:
					g.undo()
				case move < 5:
					g.agentTurn(g.random.IntN(2) == 0)
				case move < 8:
					g.personPushes()
				case move < 11:
					g.rewind()
				default:
					g.changeWorker()
				}
			}
		})
	}
}
