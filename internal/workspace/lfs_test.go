package workspace_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

func TestLargeFilesReplaceTheirPointers(t *testing.T) {
	t.Parallel()
	oid := func(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }
	pointer := func(content string) string {
		return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oid(content),
			len(content))
	}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /shop.git/info/lfs/objects/batch", func(w http.ResponseWriter, r *http.Request) {
		_, token, _ := r.BasicAuth()
		assert.Equal(t, "token", token)
		const object = `{"oid": %q, "actions": {"download": {"href": "http://%s/file", "header": {"X-Key": "key"}}}}`
		fmt.Fprintf(w, `{"objects": [`+object+`, `+object+`]}`, oid("large"), r.Host, oid("damaged"), r.Host)
	})
	routes.HandleFunc("GET /file", func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "key", r.Header.Get("X-Key"))
		fmt.Fprint(w, "large")
	})
	server := httptest.NewServer(routes)
	defer server.Close()
	r := rigOn(t, sandbox.Bubblewrap, gittest.New(t, map[string]string{
		".gitattributes": "*.bin filter=lfs -text\n",
		"a.bin":          pointer("large"),
		"b.bin":          pointer("damaged"),
		"c.bin":          pointer("gone"),
	}), t.TempDir())

	err := r.mirror.FetchLFS(t.Context(), git.Remote{URL: server.URL + "/shop", Token: "token"}, r.base)
	assert.ErrorContains(t, err, "arrived damaged")
	assert.ErrorContains(t, err, "does not have")
	tree, err := r.mirror.TreeOf(t.Context(), r.base)
	require.NoError(t, err)
	r.Workspace, err = r.manager.Create(t.Context(), r.mirror,
		workspace.Checkout{Branch: "work", Head: r.base, BaseRef: "main", Base: r.base, Tree: tree, LargeFiles: true})
	require.NoError(t, err)
	defer r.Close()
	assert.Equal(t, "large"+pointer("damaged")+"end",
		r.sh("touch *.bin; cat a.bin b.bin; git status --short; echo end"))
	assert.Nil(t, r.snapshot().Pack)

	r.sh("cp a.bin copy.bin; echo mine > a.bin")
	assert.Equal(t, pointer("large")+"mine",
		r.sh("git cat-file blob "+r.snapshot().Tree+":copy.bin; git cat-file blob "+r.snapshot().Tree+":a.bin"))
}
