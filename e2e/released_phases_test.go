package e2e

import (
	"database/sql"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

// leftIn is the prompt of the task that the released version leaves in a phase.
func leftIn(phase task.Phase) string { return fmt.Sprintf("Leave me %s.", phase) }

// scriptPhases has each of those tasks add a line to a file that is named after its phase, and a second line if it is
// asked for more. The hold delays the tasks that must be in the middle of their work.
func (w *world) scriptPhases(hold *Hold) {
	for _, phase := range task.Phases {
		second := Say("Done.")
		switch phase {
		case task.Working, task.Stopped:
			second = hold.Then(second)
		case task.WaitingForUser:
			second = Call("ask_user", Args{"question": "How many lines?"})
		case task.NeedsHuman:
			second = Say("Blocked: how many lines?")
		default:
		}
		w.model.Script(leftIn(phase), Bash(fmt.Sprintf("echo first >> %s.txt", phase)), second,
			Bash(fmt.Sprintf("echo second >> %s.txt", phase)), Say("Done again."))
	}
}

func (w *world) taskLeftIn(phase task.Phase) apiTask {
	var list struct{ Tasks []namedTask }
	w.must(http.MethodGet, "/api/agents/tasks?per_page=50", nil, &list)
	at := slices.IndexFunc(list.Tasks, func(t namedTask) bool { return strings.HasPrefix(leftIn(phase), t.Name) })
	require.GreaterOrEqual(w.t, at, 0, "%s is not among %+v", phase, list.Tasks)
	return list.Tasks[at].apiTask
}

type namedTask struct {
	apiTask
	Name string
}

// goOnFromEveryPhase takes each task to review after the upgrade. file reads a file on a branch of the repository.
func (w *world) goOnFromEveryPhase(file func(branch, path string) string) {
	want := map[task.Phase]string{}
	for _, phase := range task.Phases {
		left := w.taskLeftIn(phase)
		if !slices.Contains(task.RunningPhases, phase) {
			require.EqualValues(w.t, phase, left.Phase)
		}
		switch phase {
		case task.Queued, task.Preparing, task.Working, task.Checking:
			want[phase] = "first"
		case task.Stopped:
			w.act(left.ID, "retry", nil)
			want[phase] = "first"
		case task.Closed:
			w.act(left.ID, "reopen", nil)
			fallthrough
		case task.WaitingForUser, task.InReview, task.NeedsHuman:
			w.act(left.ID, "messages", object{"prompt": "One more line"})
			want[phase] = "first\nsecond"
		case task.Merged:
			assert.Equal(w.t, "first", strings.TrimSpace(file("main", "merged.txt")))
		}
	}
	for phase, lines := range want {
		done := w.waitIdle(w.taskLeftIn(phase).ID, "in_review")
		assert.Equal(w.t, lines, strings.TrimSpace(file(done.HeadRef, string(phase)+".txt")), phase)
		assert.True(w.t, done.Evidence.Verified, phase)
	}
	assert.Contains(w.t, w.runCommand(nil, "audit", "verify").stdout, "is whole")
}

// makeJobsDue lets a fixture's leases and waits be over, even on a machine whose clock is behind the fixture's.
func makeJobsDue(t *testing.T, location string) {
	driver := "sqlite"
	if store.IsPostgres(location) {
		driver = "pgx"
	}
	database, err := sql.Open(driver, location)
	require.NoError(t, err)
	defer database.Close()
	_, err = database.Exec("UPDATE jobs SET run_at = run_at / 2, lease_until = lease_until / 2")
	require.NoError(t, err)
}

func TestTheReleasedVersionsTasksGoOnFromEveryPhase(t *testing.T) {
	t.Parallel()
	const dir = "testdata/released/phases"
	goOn := func(t *testing.T, w *world, database string) {
		local := adoptReleasedRepository(t, dir, database)
		makeJobsDue(t, database)
		hold := NewHold()
		hold.Release()
		w.scriptPhases(hold)
		// The closed task must keep its checkpoints, however old the fixture gets.
		w.with("HANDOFF_REWIND_DAYS=36500").serve().
			goOnFromEveryPhase(func(branch, path string) string { return local.Git("show", branch+":"+path) })
	}
	t.Run("in place", func(t *testing.T) {
		t.Parallel()
		data := t.TempDir()
		goOn(t, releasedWorld(t, data), unpackReleasedDatabase(t, dir, data))
	})
	t.Run("from a backup on PostgreSQL", func(t *testing.T) {
		t.Parallel()
		backend := storetest.Servers(t)
		w := releasedWorld(t, t.TempDir()).useBackend(backend)
		w.mustRunCommand("restore", dir+"/handoff.backup")
		goOn(t, w, backend.Database)
	})
}
