package workspace_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
	"github.com/handoff/handoff/internal/workspace/lfs"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

func oid(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func pointer(content string) string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oid(content),
		len(content))
}

// commitLargeFile commits a pointer, and gives the repository its file.
func commitLargeFile(t *testing.T, repo gittest.Repo, name, content string) string {
	p := lfs.Pointer{OID: oid(content), Size: int64(len(content))}
	require.NoError(t, lfs.DirOf(repo.Dir+"/.git").Put(p, strings.NewReader(content)))
	return repo.Commit(map[string]string{name: pointer(content)})
}

// largeFileRig has no origin yet. Its repository has one Git LFS file, a.bin, which says "first".
func largeFileRig(t *testing.T, mode sandbox.Mode) *rig {
	origin := gittest.New(t, map[string]string{".gitattributes": "*.bin filter=lfs -text\n"})
	commitLargeFile(t, origin, "a.bin", "first")
	return rigOn(t, mode, origin, t.TempDir())
}

func TestGitLFSPullsWithoutBeingSetUp(t *testing.T) {
	t.Parallel()
	for _, mode := range []sandbox.Mode{sandbox.Bubblewrap, sandbox.None} {
		r := largeFileRig(t, mode).withOrigin()
		assert.Equal(t, pointer("first")+"end", r.sh("cat a.bin; echo end"))
		assert.Equal(t, "first", r.sh("GIT_CONFIG_GLOBAL=/dev/null git lfs pull; cat a.bin; git status --short"))
		assert.Nil(t, r.snapshot().Pack)
	}
}

func TestGitLFSCanStillBeSetUpInASandbox(t *testing.T) {
	t.Parallel()
	r := largeFileRig(t, sandbox.Bubblewrap).withOrigin()
	assert.Equal(t, "first", r.sh("{ git lfs install; git lfs install --local; git lfs pull; } >/dev/null; cat a.bin"))
}

func TestTheAgentsGitFetchesLargeFilesAsItNeedsThem(t *testing.T) {
	t.Parallel()
	for mode, largeFiles := range map[sandbox.Mode]bool{sandbox.Bubblewrap: true, sandbox.None: false} {
		r := largeFileRig(t, mode)
		r.largeFiles = largeFiles
		r.withOrigin()
		for _, command := range []string{"merge -q --no-edit", "rebase -q", "checkout -q"} {
			r.sh("git commit -q --allow-empty -m Mine")
			commitLargeFile(t, r.origin, "a.bin", "changed for "+command)
			commitLargeFile(t, r.origin, command[:5]+".bin", " and new")
			assert.Equal(t, "changed for "+command+" and new",
				r.sh("git fetch -q; git "+command+" origin/main; cat a.bin "+command[:5]+".bin; git status --short"))
		}
		made, err := r.Clone.MadeLargeFiles(t.Context())
		require.NoError(t, err)
		assert.Empty(t, made)

		r.origin.Commit(map[string]string{"gone.bin": pointer("gone")})
		commitLargeFile(t, r.origin, "later.bin", "later")
		output := r.sh("git fetch -q; git checkout -q origin/main; cat gone.bin later.bin")
		assert.Contains(t, output, "gone.bin stays a Git LFS pointer")
		assert.Contains(t, output, pointer("gone")+"later")
	}
}

func TestMergingTheBaseFetchesLargeFilesOnlyIfSetupAsksForThem(t *testing.T) {
	t.Parallel()
	for largeFiles, want := range map[bool]string{true: "second", false: pointer("second")} {
		r := largeFileRig(t, sandbox.Bubblewrap)
		r.largeFiles = largeFiles
		r.withOrigin()
		tip := commitLargeFile(t, r.origin, "a.bin", "second")
		r.sh("git fetch -q")
		_, _, err := r.Clone.MergeBase(t.Context(), r.base, tip)
		require.NoError(t, err)
		assert.Equal(t, want+"end", r.sh("cat a.bin; echo end"))
	}
}

func TestLargeFilesReplaceTheirPointers(t *testing.T) {
	t.Parallel()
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

	err := r.mirror.LFS().Fetch(t.Context(), git.Remote{URL: server.URL + "/shop", Token: "token"}, r.base)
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
	assert.Equal(t, pointer("large")+strings.TrimSpace(pointer("mine\n")),
		r.sh("git cat-file blob "+r.snapshot().Tree+":copy.bin; git cat-file blob "+r.snapshot().Tree+":a.bin"))
}

func TestOnlyRecordedAndUndamagedLargeFilesLeaveTheSandbox(t *testing.T) {
	t.Parallel()
	for _, mode := range []sandbox.Mode{sandbox.Bubblewrap, sandbox.None} {
		r := rigOn(t, mode, gittest.New(t, map[string]string{".gitattributes": "*.bin filter=lfs -text\n"}),
			filepath.Join(t.TempDir(), "it's data"))
		r.sh("echo draft > a.bin; git hash-object a.bin; seq 100000 > a.bin; : > empty.bin")
		tree := r.snapshot().Tree
		made, err := r.Clone.MadeLargeFiles(t.Context())
		require.NoError(t, err)
		require.Len(t, made, 1)
		assert.Equal(t, made[0].Text()+"0",
			r.sh("git cat-file blob "+tree+":a.bin; git cat-file -s "+tree+":empty.bin"))
		r.sh("git add .; rm a.bin; git checkout -q a.bin; seq 100000 | cmp - a.bin")

		r.sh("git config filter.lfs.process 'not-installed filter-process'; touch a.bin")
		assert.Equal(t, tree, r.snapshot().Tree)

		file, err := r.Clone.TakeLargeFile(t.Context(), made[0])
		require.NoError(t, err)
		remote := git.Remote{URL: r.origin.Dir}
		open := func(lfs.Pointer) (io.ReadCloser, error) { return file, nil }
		require.NoError(t, remote.UploadLFS(t.Context(), "work", made, open))
		assert.True(t, lfs.DirOf(r.origin.Dir+"/.git").Has(made[0]))
		overSSH := git.Remote{URL: "git@example.invalid:shop.git"}
		assert.ErrorContains(t, overSSH.UploadLFS(t.Context(), "work", made, open), "over SSH")

		r.sh("sed -i s/1/2/ .git/lfs/objects/*/*/" + made[0].OID)
		_, err = r.Clone.TakeLargeFile(t.Context(), made[0])
		assert.ErrorContains(t, err, "damaged")

		require.NoError(t, r.mirror.LFS().Fetch(t.Context(), remote, tree))
		assert.True(t, r.mirror.LFS().Dir().Has(made[0]))
	}
}

func TestOriginServesLargeFilesToGitLFS(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.None).withOrigin()
	p := lfs.Pointer{OID: fmt.Sprintf("%x", sha256.Sum256([]byte("large"))), Size: 5}
	require.NoError(t, lfs.DirOf(r.origin.Dir+"/.git").Put(p, strings.NewReader("large")))
	address, err := url.Parse(r.sh("git remote get-url origin"))
	require.NoError(t, err)
	client := lfs.Client{Repository: address}

	into := lfs.Dir(t.TempDir())
	missing := lfs.Pointer{OID: strings.Repeat("0", 64), Size: 1}
	assert.ErrorContains(t, client.Download(t.Context(), []lfs.Pointer{missing, p}, into), "does not have")
	assert.True(t, into.Has(p))
	assert.ErrorContains(t, client.Upload(t.Context(), "work", []lfs.Pointer{p}, into.Open), "read-only")
	assert.ErrorContains(t, client.Download(t.Context(), []lfs.Pointer{{OID: "x"}}, into), "cannot be read")
}
