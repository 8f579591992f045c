//go:build fixture

package e2e

import (
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

var fixtureDir = flag.String("into", "", "the new folder in web/testdata/databases, as an absolute path")

// TestMakeDatabases exercises this version's features, and saves its databases as fixtures for later versions to open.
func TestMakeDatabases(t *testing.T) {
	require.NoError(t, os.Mkdir(*fixtureDir, 0o755))
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		w := newWorld(t, githubtest.RepoConfig{}).with("HANDOFF_SECRET_KEY=" + storetest.SecretKey)
		name := filepath.Join(*fixtureDir, filepath.Base(t.Name()))
		if backend.RedisURL == "" {
			w.with("HANDOFF_DATA_DIR=" + filepath.Dir(backend.Database))
		} else {
			w.with("HANDOFF_DATABASE_URL="+backend.Database, "HANDOFF_REDIS_URL="+backend.RedisURL)
		}
		w.serve().enable(priceCheck).useEveryFeature(t)
		require.NoError(t, w.server.signal(syscall.SIGTERM))

		if backend.RedisURL == "" {
			gzipFile(t, backend.Database, name+".db.gz")
		} else {
			w.mustRunCommand("backup", name+".backup")
		}
		contents, err := json.Marshal(storetest.Contents(t, storetest.Open(t, backend.Database)))
		require.NoError(t, err)
		plain := filepath.Join(t.TempDir(), "contents")
		require.NoError(t, os.WriteFile(plain, contents, 0o644))
		gzipFile(t, plain, name+".json.gz")
	})
}

func (w *world) useEveryFeature(t *testing.T) {
	const repo = "/api/repos/" + repoName
	w.must(http.MethodPost, "/api/repos", object{"name": "local/shop", "git_url": gittest.New(t, shopFiles).Dir}, nil)
	w.must(http.MethodPut, repo+"/secrets/DEPLOY_KEY", object{"value": "a secret for tests only"}, nil)
	w.must(http.MethodPut, "/api/orgs/acme/variables/REGION", object{"value": "Zürich"}, nil)
	w.must(http.MethodPut, "/api/catalogue", object{"published": true}, nil)
	w.priceModel()
	w.must(http.MethodPut, "/api/budgets", object{"month_usd": 90000}, nil)
	w.must(http.MethodPost, repo+"/automations",
		object{"name": "Yearly tidy", "prompt": "Tidy up", "cron": "0 9 1 1 *", "time_zone": "Europe/Berlin"}, nil)
	asAdmin := w.signedIn(w.runCommand(nil, "login-link").stdout)
	asGuest := w.signedIn(asAdmin("/settings/people?do=invite",
		url.Values{"name": {"Zoë Guest"}, "email": {"zoe@example.test"}, "role:local/shop": {"write"}}))

	apples := w.submit("Correct the price of apples",
		setPrice("3"), Bash(`printf '\0\377' > logo.bin`), Say("Done: 3 €."))
	reviewed := w.waitIdle(apples, "in_review")
	pears := w.submit("Guess the price of pears", setPrice("4"), Say("Done."), setPrice("5"), Say("Done again."))
	w.waitEscalated(pears)
	w.model.Script("Raise the price of plums", setPrice("9"), Say("Raised."))
	plain := w.waitIdle(w.submitTo("local/shop", object{"prompt": "Raise the price of plums"}), "in_review")
	closed := w.waitIdle(w.submit("Explain the price of figs", Say("It is 1.")), "in_review")
	w.act(closed.ID, "close", nil)
	w.act(reviewed.ID, "comments", object{"path": "price.txt", "line": 1, "side": "RIGHT", "body": "Why 3?"})
	asGuest("/tasks/"+plain.ID+"/approve", url.Values{"commit": {plain.HeadSHA}})

	hold := NewHold()
	unfinished := w.submit("Lower the price of limes", setPrice("0"), hold.Then(Say("Done.")))
	w.waitLogged(unfinished, "assistant.turn_end", 1)
	t.Cleanup(hold.Release)
}

// signedIn opens the sign-in link found in the text, and returns a function that posts a form as that person.
func (w *world) signedIn(text string) (post func(path string, form url.Values) string) {
	jar, _ := cookiejar.New(nil)
	var csrf string
	post = func(path string, form url.Values) string {
		form.Set("csrf", csrf)
		response, err := (&http.Client{Jar: jar}).PostForm(w.server.url()+path, form)
		require.NoError(w.t, err)
		defer response.Body.Close()
		page, _ := io.ReadAll(response.Body)
		require.Equal(w.t, http.StatusOK, response.StatusCode, string(page))
		return string(page)
	}
	home := post(regexp.MustCompile(`/login\?token=[\w-]+`).FindString(text), url.Values{})
	csrf = regexp.MustCompile(`name="csrf" value="(\w+)"`).FindStringSubmatch(home)[1]
	return post
}

func gzipFile(t *testing.T, from, to string) {
	content, err := os.ReadFile(from)
	require.NoError(t, err)
	file, err := os.Create(to)
	require.NoError(t, err)
	packed := gzip.NewWriter(file)
	_, err = packed.Write(content)
	require.NoError(t, err)
	require.NoError(t, packed.Close())
	require.NoError(t, file.Close())
}
