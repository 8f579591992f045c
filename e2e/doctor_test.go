package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
)

func (w *world) doctor(env ...string) commandResult {
	base := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + w.t.TempDir(), "GORACE=atexit_sleep_ms=0"}
	c := &cli{t: w.t, env: slices.Concat(base, w.env, env)}
	return c.run("doctor")
}

func TestDoctorStartsAContainerUnderAStrictUmask(t *testing.T) {
	t.Parallel()
	doctor := exec.Command("sh", "-c", `umask 077 && exec "$0" doctor`, binary)
	doctor.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "HANDOFF_DATA_DIR=" + t.TempDir()}
	output, _ := doctor.Output() // It fails for want of a model.
	assert.Regexp(t, `ok +images +containers start`, string(output))
}

func TestDoctorPassesBesideAWorkingServer(t *testing.T) {
	w := usualWorld(t, priceCheck)
	hold := NewHold()
	id := w.submit("Set the price", hold.Then(setPrice("3")), Say("Done."))
	w.waitReached(hold)

	result := w.doctor("TMPDIR=" + filepath.Join(t.TempDir(), "missing")) // It works where the worker does.
	assert.Zero(t, result.code, result.stdout)
	expected := []string{
		`ok +git`, `ok +sandbox`, `ro /usr `, `rw /workspace `, `ok +model`, `ok +github .*user machine`,
		`ok +queue .*1 worker`, `ok +database`, `ok +repos +probed 1`, `ok +images +containers start`,
	}
	for _, want := range expected {
		assert.Regexp(t, want, result.stdout)
	}
	hold.Release()
	assert.True(t, w.waitIdle(id, "in_review").Evidence.Verified)

	result = w.doctor("HANDOFF_SECRET_KEY=another-key-that-is-long-enough-to-be-taken")
	assert.Equal(t, 1, result.code)
	assert.Regexp(t, `failed +database .*\n +Fix: `, result.stdout)
}

func TestDoctorNamesEachFailureWithItsFixAndCreatesNothing(t *testing.T) {
	t.Parallel()
	data := filepath.Join(t.TempDir(), "data")
	result := newWorld(t, githubtest.RepoConfig{}).doctor("HANDOFF_DATA_DIR="+data, "PATH="+t.TempDir(),
		"HANDOFF_MODEL_API_KEY=wrong-model-key", "HANDOFF_GITHUB_TOKEN=wrong-github-token",
		"HANDOFF_REDIS_URL=wrong-address")
	assert.Equal(t, 1, result.code)
	for _, name := range []string{"git", "sandbox", "model", "github", "queue"} {
		assert.Regexp(t, `failed +`+name+` .*\n +Fix: `, result.stdout)
	}
	assert.Regexp(t, `warning +database .*not set up yet`, result.stdout)
	assert.NotContains(t, result.stdout, "wrong-")
	assert.NoDirExists(t, data)
}

func TestDoctorAsksForNoSandboxOnAWebNode(t *testing.T) {
	w := newWorld(t, githubtest.RepoConfig{}).
		with("HANDOFF_SECRET_KEY="+storetest.SecretKey, "HANDOFF_DATA_DIR="+t.TempDir())
	w.useBackend(storetest.Servers(t))
	onlyGit := t.TempDir()
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	require.NoError(t, os.Symlink(git, filepath.Join(onlyGit, "git")))
	assert.Regexp(t, `failed +sandbox`, w.doctor("PATH="+onlyGit).stdout, "a worker may be about to start here")

	w.serve("--no-worker")
	result := w.doctor("PATH=" + onlyGit)
	assert.Zero(t, result.code, result.stdout)
	assert.Regexp(t, `skipped +sandbox +no worker runs here`, result.stdout)
}

func TestDoctorTestsAStoredAppOnEitherDatabase(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		w := newWorld(t, githubtest.RepoConfig{}).
			with("HANDOFF_GITHUB_TOKEN=", "HANDOFF_SECRET_KEY="+storetest.SecretKey)
		if backend.RedisURL != "" {
			w.with("HANDOFF_DATABASE_URL="+backend.Database, "HANDOFF_REDIS_URL="+backend.RedisURL)
		} else {
			w.with("HANDOFF_DATA_DIR=" + filepath.Dir(backend.Database))
		}
		assert.Regexp(t, `(?s)warning +github.*warning +database`, w.doctor().stdout)

		app := w.github.AddApp(githubtest.AppConfig{})
		app.Install(w.repo)
		stored := &settings.Settings{Store: storetest.Open(t, backend.Database)}
		require.NoError(t, stored.SaveGitHubApp(t.Context(), w.github.URL,
			&github.App{ID: app.ID, Slug: app.Slug, PrivateKey: app.PrivateKey}))
		result := w.doctor()
		assert.Zero(t, result.code, result.stdout)
		assert.Regexp(t, `ok +github .*the App handoff\[bot\]\nok +repos .*0 enabled.*\n`+
			`warning +queue .*no worker.*\n.*\nok +database`, result.stdout)

		app.RevokeKey()
		assert.Regexp(t, `failed +github .*\n +Fix: `, w.doctor().stdout)
	})
}

func TestDoctorProbesRepositoriesAlthoughTheAppIsInstalledNowhere(t *testing.T) {
	w := newWorld(t, githubtest.RepoConfig{})
	w.repo.AddRuleset(githubtest.Ruleset{MergeRules: githubtest.MergeRules{Signatures: true}})
	database := filepath.Join(t.TempDir(), "handoff.db")
	w.with("HANDOFF_DATA_DIR="+filepath.Dir(database), "HANDOFF_SECRET_KEY="+storetest.SecretKey)
	stored := &settings.Settings{Store: storetest.Open(t, database)}
	_, err := stored.Store.SaveRepository(t.Context(),
		store.Repository{Name: repoName, DefaultBranch: "main", Enabled: true})
	require.NoError(t, err)
	app := w.github.AddApp(githubtest.AppConfig{})
	require.NoError(t, stored.SaveGitHubApp(t.Context(), w.github.URL,
		&github.App{ID: app.ID, Slug: app.Slug, PrivateKey: app.PrivateKey}))

	assert.Regexp(t, `(?s)installed nowhere.*requires signed commits.*HANDOFF_SIGNING_KEY_FILE`, w.doctor().stdout)
}
