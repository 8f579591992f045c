package web_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
)

// Each folder holds the databases of one version, made by e2e/fixture_test.go, and what that version read from them.
func TestAnEarlierVersionsDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	versions, err := filepath.Glob("testdata/databases/*")
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(versions), 2)
	box, err := secret.NewBox(storetest.SecretKey)
	require.NoError(t, err)
	for _, dir := range versions {
		sqliteAt := func(t *testing.T) string {
			path := filepath.Join(t.TempDir(), "handoff.db")
			require.NoError(t, os.WriteFile(path, unpacked(t, dir+"/sqlite.db.gz"), 0o600))
			return path
		}
		t.Run(filepath.Base(dir)+"/in place", func(t *testing.T) {
			t.Parallel()
			newSiteOn(t, sqliteAt(t)).requireWhole(dir + "/sqlite.json.gz")
		})
		t.Run(filepath.Base(dir)+"/from SQLite", func(t *testing.T) {
			storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
				old, err := store.OpenToRead(t.Context(), sqliteAt(t), box)
				require.NoError(t, err)
				defer old.Close()
				var backup bytes.Buffer
				require.NoError(t, old.Backup(t.Context(), &backup))
				_, err = store.Restore(t.Context(), backend.Database, box, bytes.NewReader(backup.Bytes()))
				require.NoError(t, err)
				newSiteOn(t, backend.Database).requireWhole(dir + "/sqlite.json.gz")
			})
		})
		t.Run(filepath.Base(dir)+"/from PostgreSQL", func(t *testing.T) {
			storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
				backup, err := os.Open(dir + "/postgres.backup")
				require.NoError(t, err)
				defer backup.Close()
				_, err = store.Restore(t.Context(), backend.Database, box, backup)
				require.NoError(t, err)
				newSiteOn(t, backend.Database).requireWhole(dir + "/postgres.json.gz")
			})
		})
	}
}

func unpacked(t *testing.T, path string) []byte {
	packed, err := os.ReadFile(path)
	require.NoError(t, err)
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	content, err := io.ReadAll(plain)
	require.NoError(t, err)
	return content
}

func (s *site) requireWhole(recordPath string) {
	t := s.t
	record := string(unpacked(s.t, recordPath))
	assertKept(t, "", decode[any](t, record), storetest.Contents(t, s.Store))
	_, err := s.Store.VerifyAudit(t.Context(), "")
	assert.NoError(t, err)

	tasks := decode[struct {
		Tasks map[string]struct {
			Task struct {
				Prompt    string
				CreatedAt string `json:"created_at"`
			}
		}
	}](t, record).Tasks
	require.Len(t, tasks, 5)
	s.signIn()
	queue := s.page("/") + s.page("/?lane=finished")
	lastDay := ""
	for id, recorded := range tasks {
		assert.Contains(t, queue, "/tasks/"+id)
		assert.Contains(t, s.page("/tasks/"+id), recorded.Task.Prompt)
		lastWord := recorded.Task.Prompt[strings.LastIndexByte(recorded.Task.Prompt, ' ')+1:]
		found := decode[struct{ Tasks []struct{ ID string } }](t,
			s.page("/api/agents/tasks?q="+url.QueryEscape(lastWord))).Tasks
		assert.Equal(t, []struct{ ID string }{{id}}, found, lastWord)
		lastDay = max(lastDay, recorded.Task.CreatedAt[:len("2027-01-31")])
	}
	total := decode[struct {
		Total struct {
			Tasks       int
			Escalations map[string]int
			Spent       struct{ Tokens int }
		}
	}](t, s.page("/api/insights?until="+lastDay)).Total
	assert.Equal(t, len(tasks), total.Tasks)
	assert.Equal(t, 1, total.Escalations["checks_failed"])
	assert.Positive(t, total.Spent.Tokens)

	assert.NotContains(t, slices.Collect(maps.Keys(tasks)), s.submit("One more").ID)
	_, err = s.Store.AddUser(t.Context(), store.User{Name: "One more"}, nil)
	assert.NoError(t, err, "the database goes on counting from its last ID")
}

// assertKept checks that JSON is unchanged, except that objects may gain keys.
func assertKept(t *testing.T, path string, recorded, read any) {
	switch recorded := recorded.(type) {
	case map[string]any:
		read, _ := read.(map[string]any)
		for key, value := range recorded {
			assertKept(t, path+"/"+key, value, read[key])
		}
	case []any:
		if read, _ := read.([]any); assert.Len(t, read, len(recorded), path) {
			for i := range recorded {
				assertKept(t, fmt.Sprint(path, "/", i), recorded[i], read[i])
			}
		}
	default:
		assert.Equal(t, recorded, read, path)
	}
}
