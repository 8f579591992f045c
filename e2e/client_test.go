package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

// checkoutOf returns a person's clone, with the environment that points `handoff` at the world's server.
func (w *world) checkoutOf(address string) *cli {
	c := &cli{t: w.t, Repo: gittest.New(w.t, nil), env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.t.TempDir(), "GORACE=atexit_sleep_ms=0",
		"HANDOFF_URL=" + w.server.url(), "HANDOFF_TOKEN=" + adminToken,
	}}
	c.Git("remote", "add", "origin", address)
	c.Git("pull", "--quiet", "origin", "main")
	return c
}

func (c *cli) succeeds(args ...string) string {
	c.t.Helper()
	result := c.run(args...)
	require.Zero(c.t, result.code, result.stderr)
	return result.stdout
}

func (c *cli) failsWith(code int, message string, args ...string) {
	c.t.Helper()
	result := c.run(args...)
	assert.Equal(c.t, code, result.code, "%v: %s", args, result.stderr)
	assert.Contains(c.t, result.stderr, message)
}

func (c *cli) delegate(args ...string) (t apiTask) {
	c.t.Helper()
	require.NoError(c.t, json.Unmarshal([]byte(c.succeeds(append([]string{"delegate", "--json"}, args...)...)), &t))
	return t
}

// pseudoTerminal opens a pty. The test types into keyboard, and the program under test gets terminal.
func pseudoTerminal(t *testing.T) (keyboard, terminal *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	require.NoError(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = keyboard.Close(), terminal.Close() })
	return keyboard, terminal
}

func TestClientDelegatesTheCurrentBranchAndFollowsToThePullRequest(t *testing.T) {
	w := usualWorld(t, priceCheck)
	c := w.checkoutOf(w.repo.GitURL(w.writer))
	c.Git("switch", "--quiet", "--create", "feature")
	c.Commit(map[string]string{"feature.txt": "new\n"})
	c.Git("push", "--quiet", "origin", "feature")
	w.model.Script("Set the price", setPrice("3"), Say("It is \x1b]0;title\x07\u009b3."))

	c.stdin = "Set the price"
	printed := c.succeeds("delegate", "--follow", "--exit-status")
	done := w.tasks()[0]
	require.Len(t, w.repo.PullRequests(), 1)
	pull := w.repo.PullRequests()[0]
	assert.True(t, pull.Draft)
	assert.Equal(t, "feature", pull.Base)
	assert.True(t, strings.HasPrefix(printed, done.URL+"\n"), printed)
	expected := []string{
		"● bash echo 3", "It is 3.", "Check price", "phase:\tin_review", "pull request:\t" + w.repo.URL,
	}
	for _, want := range expected {
		assert.Contains(t, printed, want)
	}
	printed += c.succeeds("task", "view", done.URL) + c.succeeds("task", "logs", "--json", done.ID)
	assert.False(t, strings.ContainsAny(printed, "\x1b\x07\u009b"), printed)
}

func TestClientCarriesLocalWorkAndLeavesTheCheckoutAlone(t *testing.T) {
	w := usualWorld(t, nil)
	c := w.checkoutOf(w.repo.GitURL(w.writer))
	c.Git("switch", "--quiet", "--create", "unpublished")
	c.Commit(map[string]string{".gitignore": ".env\n", "committed.txt": "a\n"})
	c.Write(map[string]string{"committed.txt": "stashed\n"})
	c.Git("stash", "--quiet")
	c.Write(map[string]string{"price.txt": "2\n"})
	c.Git("add", "price.txt")
	c.Write(map[string]string{"price.txt": "5\n", "notes/new file.txt": "b\n", ".env": "private\n"})
	state := func() []string {
		return []string{
			c.read(".git/index"),
			c.read(".git/HEAD"),
			c.read("price.txt"),
			c.Git("for-each-ref", "refs/heads", "refs/stash"),
		}
	}
	before := state()

	c.failsWith(2, "2 uncommitted files and 1 unpushed commit; give --carry", "delegate", "Go on")
	c.failsWith(1, "nobody", "delegate", "--carry", "--agent", "nobody", "Go on")
	c.failsWith(1, "no branch absent", "delegate", "--carry", "--base", "absent", "Go on")
	assert.Equal(t, []string{"main"}, w.repo.Branches())
	assert.Empty(t, w.tasks())

	w.model.Script("Go on", Bash("cat committed.txt notes/* price.txt > seen.txt"), Say("Done."))
	done := w.waitIdle(c.delegate("--carry", "Go on").ID, "in_review")
	assert.Equal(t, before, state())
	assert.Equal(t, "main", done.BaseRef)
	assert.Equal(t, "a\nb\n5\n", w.file(done.HeadRef, "seen.txt"))
	files, err := w.repo.Files(done.HeadRef)
	require.NoError(t, err)
	assert.NotContains(t, files, ".env")
	assert.ElementsMatch(t, []string{"main", done.HeadRef}, w.repo.Branches())
	require.Len(t, w.repo.PullRequests(), 1)
	assert.Equal(t, done.HeadRef, w.repo.PullRequests()[0].Head)

	w.model.Script("Start afresh", Bash("cp price.txt seen.txt"), Say("Done."))
	fresh := w.waitIdle(c.delegate("--no-carry", "--no-pr", "Start afresh").ID, "in_review")
	assert.Equal(t, "1\n", w.file(fresh.HeadRef, "seen.txt"))
	assert.Nil(t, fresh.PullRequest)
}

func TestClientAsksOnATerminalAndFindsAPlainRepository(t *testing.T) {
	w := usualWorld(t, nil)
	bare := filepath.Join(t.TempDir(), "shop.git")
	origin := gittest.New(t, shopFiles)
	origin.Git("clone", "--quiet", "--bare", ".", bare)
	c := w.checkoutOf("file://" + bare)
	c.Write(map[string]string{"price.txt": "5\n"})
	c.failsWith(1, "has no repository for origin", "delegate", "--carry", "Look")
	w.must(http.MethodPost, "/api/repos", object{"name": "plain/shop", "git_url": bare}, nil)

	w.model.Script("Look", Say("Looked."))
	keyboard, terminal := pseudoTerminal(t)
	_, err := keyboard.WriteString("\ny\n")
	require.NoError(t, err)
	cmd := c.command("delegate", "Look")
	cmd.Stdin = terminal
	cmd.Stderr = terminal
	link, err := cmd.Output()
	require.NoError(t, err)
	done := w.waitIdle(path.Base(strings.TrimSpace(string(link))), "in_review")
	assert.Equal(t, "5", c.Git("--git-dir", bare, "show", done.HeadRef+":price.txt"))
}

func TestClientListsSteersAndStopsTasks(t *testing.T) {
	w := usualWorld(t, nil)
	c := w.checkoutOf(w.repo.GitURL(w.writer))
	assert.Equal(t, "[]\n", c.succeeds("task", "list", "--json"))
	first := w.waitIdle(w.submit("First", Say("One."), Say("Two.")), "in_review").ID
	hold := NewHold()
	second := w.submit("Second", hold.Then(Say("Never.")))
	w.waitReached(hold)

	assert.Regexp(t, "^"+second+"\tworking\tacme/shop\t\t\\S+\tSecond\n"+first+"\tin_review\t.*First\n$",
		c.succeeds("task", "list"))
	assert.Regexp(t, "^"+second+".*\n$", c.succeeds("task", "list", "-L", "1", "-R", repoName))
	assert.Regexp(t, "^"+first+".*\n$", c.succeeds("task", "list", "--state", "in_review,needs_human", "--since", "1h"))
	assert.Empty(t, c.succeeds("task", "list", "--creator", "nobody"))
	assert.Empty(t, c.succeeds("task", "list", "--state", "failed,cancelled"))

	assert.Contains(t, c.succeeds("task", "stop", "--json", second[:8]), `"phase":"stopped"`)
	c.failsWith(3, "", "task", "logs", "-f", "--exit-status", second)
	c.succeeds("task", "steer", first[:8], "Say", "more")
	assert.Regexp(t, `(?s)One\..*Say more.*Two\..*phase:\tin_review`, c.succeeds("task", "logs", "-f", first))

	c.failsWith(1, "no task's ID starts with", "task", "view", "0000-0000")
	c.failsWith(2, "--state takes", "task", "list", "--state", "open")
	c.failsWith(2, "see handoff task view --help", "task", "view")
	c.failsWith(2, "unknown command", "task", "lsit")
	c.failsWith(2, "the message is empty", "task", "steer", first)
	c.env = append(c.env, "HANDOFF_TOKEN=wrong")
	c.failsWith(4, "refused the token", "task", "list")
}
