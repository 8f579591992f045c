package web_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web"
)

const benchmarkTasks, benchmarkRepos = 100_000, 50

// seedTasks writes rows directly, since taking each task through its lifecycle would last an hour.
// A tenth are open, and each shares three files with others. Every prompt has "fix", and 40 words of 5,000, of which
// word0 is the commonest.
func seedTasks(b *testing.B, database string) {
	db, err := sql.Open("sqlite", database+"?_pragma=cache_size(-400000)")
	require.NoError(b, err)
	defer db.Close()
	tx, err := db.Begin()
	require.NoError(b, err)
	insert, err := tx.Prepare(
		`INSERT INTO tasks (id, repo_key, phase, state, creator_id, issue, pull_request, report_issue, head_ref,
		head_sha, last_seq, created_at, updated_at, document, agent, lane, place, owners)
		VALUES (?, ?, ?, ?, ?, 0, ?, 0, ?, 'c0ffee', 0, ?, ?, ?, ?, ?, ?, ?)`,
	)
	require.NoError(b, err)
	random := rand.New(rand.NewPCG(1, 1))
	vocabulary := rand.NewZipf(random, 1.1, 2, 4999)
	for i := range benchmarkTasks {
		words := []string{"Fix"}
		for range 40 {
			words = append(words, fmt.Sprint("word", vocabulary.Uint64()))
		}
		at := time.Now().Add(time.Duration(i-benchmarkTasks) * time.Minute)
		team := fmt.Sprint("@acme/team", random.IntN(10))
		t := task.Task{
			ID:           fmt.Sprintf("%036d", i),
			Repo:         fmt.Sprint("acme/repo", i%benchmarkRepos),
			Phase:        task.Merged,
			Title:        strings.Join(words[:6], " "),
			Prompt:       strings.Join(words, " "),
			Conversation: task.Conversation{Summary: strings.Repeat("Done. ", 100)},
			BranchState:  task.BranchState{HeadRef: fmt.Sprint("copilot/fix-", i), HeadSHA: "c0ffee"},
			RunOptions:   task.RunOptions{Agent: fmt.Sprint("agent", random.IntN(5))},
			GitHubLinks:  task.GitHubLinks{PullRequest: task.Link{Number: i + 1}},
			ReviewState: task.ReviewState{
				Claimant:   task.Person{ID: 1 + random.Int64N(40), Name: "Someone"},
				CodeOwners: []string{team},
			},
			CheckState: task.CheckState{Size: task.Size{Files: 3, Additions: 40, Deletions: 7}},
			Timestamps: task.Timestamps{CreatedAt: at, UpdatedAt: at, PhaseSince: at},
		}
		if random.IntN(10) == 0 {
			t.Phase = []task.Phase{
				task.NeedsHuman, task.WaitingForUser, task.InReview, task.Working, task.Stopped,
			}[random.IntN(5)]
		}
		if t.Phase == task.NeedsHuman {
			t.Escalation = &task.Escalation{}
		}
		document, err := json.Marshal(t)
		require.NoError(b, err)
		_, err = insert.Exec(t.ID, t.Repo, t.Phase, t.State(), -1, t.PullRequest.Number, t.HeadRef, at.UnixMilli(),
			at.UnixMilli(), string(document), t.Agent, t.Phase.Lane(), t.SortKey(),
			fmt.Sprintf(" #%d %s ", t.Claimant.CreatorID(), team))
		require.NoError(b, err)
	}
	_, err = tx.Exec(
		`INSERT INTO task_files
		SELECT id, 'file' || n || '-' || (serial / 50 % (n * n * 50)), repo_key, lane <> 'finished'
		FROM tasks, (SELECT 1 AS n UNION SELECT 2 UNION SELECT 3)`,
	)
	require.NoError(b, err)
	require.NoError(b, tx.Commit())
	_, err = db.Exec("PRAGMA wal_checkpoint(TRUNCATE)")
	require.NoError(b, err)
}

// BenchmarkQueue times whole pages over HTTP, for the admin, a member with half of the repositories and a guest with
// one.
func BenchmarkQueue(b *testing.B) {
	database := filepath.Join(b.TempDir(), "handoff.db")
	db := storetest.Open(b, database)
	grants := store.Grants{}
	for i := range benchmarkRepos {
		name := fmt.Sprint("acme/repo", i)
		_, err := db.SaveRepository(b.Context(), store.Repository{Name: name, GitURL: b.TempDir(), Enabled: true})
		require.NoError(b, err)
		if i%2 == 0 {
			grants[name] = store.Writer
		}
	}
	seedTasks(b, database)
	service := app.New(db, settings.Env{})
	server := httptest.NewServer(web.New(web.Options{Services: service}))
	defer server.Close()
	invite := func(in admin.Invitation) (string, error) {
		_, link, err := service.People.Invite(b.Context(), in)
		return link, err
	}
	signIn := func(link string, err error) *http.Client {
		require.NoError(b, err)
		jar, _ := cookiejar.New(nil)
		client := &http.Client{Jar: jar}
		response, err := client.Post(server.URL+link, "", nil)
		require.NoError(b, err)
		require.NoError(b, response.Body.Close())
		return client
	}
	operator := signIn(service.Accounts.SignInLink(b.Context()))
	member := signIn(invite(admin.Invitation{Name: "Ada", Grants: grants}))
	guest := signIn(invite(
		admin.Invitation{Name: "Grace", Grants: store.Grants{"acme/repo7": store.Reader}}))

	for _, view := range []struct {
		name   string
		client *http.Client
		path   string
	}{
		{"admin/overview", operator, "/"},
		{"admin/page_100", operator, "/?lane=finished&page=100"},
		{"admin/common_word", operator, "/?q=fix"},
		{"guest/overview", guest, "/"},
		{"guest/common_word", guest, "/?q=fix"},
		{"member/overview", member, "/"},
		{"member/lane", member, "/?lane=review"},
		{"member/mine", member, "/?mine=true"},
		{"member/all_filters", member, "/?mine=true&team=acme/team1&repo=acme/repo2&agent=agent3"},
		{"member/rare_word", member, "/?q=word4000"},
		{"member/two_words", member, "/?q=word20+word300"},
		{"member/number", member, "/?q=%2354321"},
		{"member/branch", member, "/?q=copilot/fix-54320"},
		{"member/common_word", member, "/?q=fix"},
		{"member/common_word_in_lane", member, "/?q=fix&lane=review"},
		{"member/common_word_all_filters", member, "/?q=fix&mine=true&team=acme/team1&repo=acme/repo2&agent=agent3"},
		{"member/api_search", member, "/api/agents/tasks?q=word300"},
		{"member/api_mine", member, "/api/agents/tasks?mine=true"},
	} {
		b.Run(view.name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				start := time.Now()
				response, err := view.client.Get(server.URL + view.path)
				require.NoError(b, err)
				page, err := io.ReadAll(response.Body)
				times = append(times, time.Since(start))
				require.NoError(b, err)
				require.NoError(b, response.Body.Close())
				require.Regexp(b, `class="row"|No task matches|"tasks":\[\{`, string(page))
			}
			slices.Sort(times)
			b.ReportMetric(times[(len(times)*95-1)/100].Seconds()*1000, "p95-ms")
		})
	}
}
