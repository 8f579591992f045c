package images_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/workspace/firewall"
	"github.com/handoff/handoff/internal/workspace/images"
	"github.com/handoff/handoff/internal/workspace/images/imagetest"
	"github.com/handoff/handoff/internal/workspace/sandbox/sandboxtest"
	"github.com/handoff/handoff/internal/workspace/userns"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func newStore(t *testing.T) *images.Store {
	dir := filepath.Join(t.TempDir(), "images")
	t.Cleanup(func() { require.NoError(t, userns.RemoveAll(dir)) })
	return &images.Store{Dir: dir}
}

func version(text string) imagetest.Image {
	return imagetest.Image{Files: map[string]string{"version": text}}
}

// versionOf gets an image, and returns the text of its one file.
func versionOf(t *testing.T, store *images.Store, request images.Request) string {
	held, err := store.Get(t.Context(), request)
	require.NoError(t, err)
	defer held.Release()
	text, err := os.ReadFile(filepath.Join(held.Root, "version"))
	require.NoError(t, err)
	return string(text)
}

// intercept passes on the requests that handle does not answer.
func intercept(handle func(http.ResponseWriter, *http.Request) (answered bool)) imagetest.Middleware {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !handle(w, r) {
				next.ServeHTTP(w, r)
			}
		})
	}
}

// ageTags makes it a day since each tag was resolved.
func ageTags(t *testing.T, store *images.Store) {
	links, err := filepath.Glob(filepath.Join(store.Dir, "names", "*"))
	require.NoError(t, err)
	then := unix.NsecToTimeval(time.Now().Add(-24 * time.Hour).UnixNano())
	for _, link := range links {
		require.NoError(t, unix.Lutimes(link, []unix.Timeval{then, then}))
	}
}

func TestATagIsRecheckedNowAndThenAndOutlastsItsRegistry(t *testing.T) {
	t.Parallel()
	var isDown atomic.Bool
	var whileDown atomic.Int32
	registry := imagetest.NewRegistry(t, intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		if isDown.Load() {
			whileDown.Add(1)
			w.WriteHeader(http.StatusNotImplemented)
		}
		return isDown.Load()
	}))
	store := newStore(t)
	tag := images.Request{Reference: registry.Push("acme/app:1", version("first"))}
	first, err := store.Get(t.Context(), tag)
	require.NoError(t, err)
	defer first.Release()

	registry.Push("acme/app:1", version("second"))
	require.NoError(t, store.Recheck(t.Context(), tag))
	assert.Equal(t, "first", versionOf(t, store, tag))
	ageTags(t, store)
	require.NoError(t, store.Recheck(t.Context(), tag))
	assert.Equal(t, "second", versionOf(t, store, tag))
	pinned := images.Request{Reference: tag.Reference + "@" + first.Digest}
	assert.Equal(t, "first", versionOf(t, store, pinned))

	isDown.Store(true)
	ageTags(t, store)
	assert.Equal(t, "second", versionOf(t, store, tag))
	assert.Equal(t, "first", versionOf(t, store, pinned))
	require.NoError(t, store.Recheck(t.Context(), pinned))
	assert.Zero(t, whileDown.Load())
	require.Error(t, store.Recheck(t.Context(), tag))
	require.NoError(t, store.Recheck(t.Context(), tag), "a registry that is down is not asked by every task")
	assert.Equal(t, "second", versionOf(t, store, tag))
}

func TestAMirrorServesThisMachinesBuildWithItsConfig(t *testing.T) {
	t.Parallel()
	var sawLogin atomic.Bool
	registry := imagetest.NewRegistry(t, intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		sawLogin.CompareAndSwap(false, r.Header.Get("Authorization") != "")
		return false
	}))
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := w.Write(imagetest.Layer(t, map[string]string{"version": "ours"}))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	config := images.Config{Env: []string{"A=b"}, Cmd: []string{"serve"}, User: "redis", StopSignal: "SIGINT"}
	other := version("theirs")
	other.Architecture = "s390x"
	registry.Push("hub/library/redis:7", other, imagetest.Image{Layers: [][]byte{compressed.Bytes()}, Config: config})
	registry.Push("hub/acme/single:1", other)
	registry.Push("hub/acme/index:1", other, other)
	store := newStore(t)
	store.Mirror, err = images.ParseMirror(registry.URL + "/v2/hub/")
	require.NoError(t, err)

	var last images.Progress
	request := images.Request{
		Reference: "redis:7", Progress: func(p images.Progress) { last = p },
		Logins: []images.Login{{Registry: "index.docker.io", Username: "me", Password: "for the hub"}},
	}
	held, err := store.Get(t.Context(), request)
	require.NoError(t, err)
	defer held.Release()
	assert.Equal(t, config, held.Config)
	assert.Equal(t, "ours", versionOf(t, store, request))
	assert.Equal(t, images.Progress{Done: int64(compressed.Len()), Total: int64(compressed.Len())}, last)
	assert.False(t, sawLogin.Load())

	for reference, cause := range map[string]string{
		"acme/single:1": "built for linux/s390x", "acme/index:1": "no build for linux/", "redis:0": "does not have it",
	} {
		_, err := store.Get(t.Context(), images.Request{Reference: reference})
		require.ErrorContains(t, err, cause)
		assert.Equal(t, fault.Deterministic, fault.Of(err).Kind)
	}
	_, err = images.ParseMirror("http://mirror.example")
	assert.Error(t, err)
}

func TestAPrivateImageIsOnlyForThoseWithItsLogin(t *testing.T) {
	// Docker's own configuration would give the login, or run a helper, to anyone who asked.
	dockerConfig := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dockerConfig)
	var leaked atomic.Bool
	storage := imagetest.NewRegistry(t, intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		leaked.CompareAndSwap(false, r.Header.Get("Authorization") != "")
		return false
	}))
	registry := imagetest.NewRegistry(t, redirectBlobs(storage.URL), imagetest.RequireLogin("me", "right"))
	stored := fmt.Sprintf(`{"auths": {%q: {"username": "me", "password": "right"}}}`, registry.Host)
	require.NoError(t, os.WriteFile(filepath.Join(dockerConfig, "config.json"), []byte(stored), 0o600))
	storage.Push("acme/app:1", version("private"))
	reference := registry.Push("acme/app:1", version("private"))
	store := newStore(t)
	with := func(host, password string) images.Request {
		return images.Request{
			Reference: reference, Logins: []images.Login{{Registry: host, Username: "me", Password: password}},
		}
	}

	assert.Equal(t, "private", versionOf(t, store, with(registry.Host, "right")))
	assert.False(t, leaked.Load(), "the login followed a redirect")
	_, err := store.Get(t.Context(), with(registry.Host, "wrong"))
	assert.Contains(t, fault.Explain(err), "the login is refused")
	_, err = store.Get(t.Context(), with("registry.example", "right"))
	assert.Contains(t, fault.Explain(err), "If it is private, give a login for "+registry.Host)
}

func redirectBlobs(to string) imagetest.Middleware {
	return intercept(func(w http.ResponseWriter, r *http.Request) bool {
		isBlob := strings.Contains(r.URL.Path, "/blobs/")
		if isBlob {
			http.Redirect(w, r, to+r.URL.Path, http.StatusTemporaryRedirect)
		}
		return isBlob
	})
}

func TestARepositorysImageReachesNoPrivateAddress(t *testing.T) {
	t.Parallel()
	var reached atomic.Int32
	internal := imagetest.NewRegistry(t, intercept(func(http.ResponseWriter, *http.Request) bool {
		reached.Add(1)
		return false
	}))
	byName := strings.Replace(internal.URL, "127.0.0.1", "localhost", 1)
	redirecting := imagetest.NewRegistry(t, redirectBlobs(byName))
	challenging := imagetest.NewRegistry(t, intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("WWW-Authenticate", `Bearer realm="`+byName+`/token"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	}))
	// These two stand for public registries.
	policy := firewall.Policy{Open: true}
	for _, public := range []string{redirecting.URL, challenging.URL} {
		rule, err := firewall.ParseRule(public)
		require.NoError(t, err)
		policy.PrivateRules = append(policy.PrivateRules, rule)
	}
	wall, err := firewall.New(firewall.Options{Dir: t.TempDir()})
	require.NoError(t, err)
	defer wall.Close()
	store := newStore(t)
	byAdmin := images.Request{Reference: internal.Push("acme/app:1", version("internal"))}
	assert.Equal(t, "internal", versionOf(t, store, byAdmin))
	reached.Store(0)

	for _, registry := range []*imagetest.Registry{internal, redirecting, challenging} {
		_, err := store.Get(t.Context(), images.Request{
			Reference: registry.Push("acme/app:1", version("internal")), Transport: wall.Client(policy, nil).Transport,
		})
		var blocked *firewall.BlockedError
		assert.ErrorAs(t, err, &blocked)
	}
	assert.Zero(t, reached.Load())
}

func TestOneDownloadIsSharedAndAnInterruptedOneLeavesNothing(t *testing.T) {
	t.Parallel()
	var blobs atomic.Int32
	arrived := make(chan struct{}, 10)
	proceed := make(chan struct{})
	registry := imagetest.NewRegistry(t, intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/blobs/") {
			arrived <- struct{}{}
			select {
			case <-proceed:
				blobs.Add(1)
			case <-r.Context().Done():
			}
		}
		return r.Context().Err() != nil
	}))
	store := newStore(t)
	reference := registry.Push("acme/app:1", version("shared"))
	stopped, stop := context.WithCancel(t.Context())
	var tasks sync.WaitGroup
	failure := make(chan error)
	go func() {
		_, err := store.Get(stopped, images.Request{Reference: reference})
		failure <- err
	}()
	<-arrived
	waiting := make(chan struct{})
	for range 3 {
		// Stores share nothing but their directory, as processes do.
		other := &images.Store{Dir: store.Dir}
		request := images.Request{Reference: reference, Progress: func(p images.Progress) {
			if p.Waiting {
				waiting <- struct{}{}
			}
		}}
		tasks.Go(func() { assert.Equal(t, "shared", versionOf(t, other, request)) })
		<-waiting
	}
	require.NoError(t, store.Sweep(nil))
	assert.Len(t, entriesIn(t, store, "partial"), 1, "a sweep leaves a running download alone")
	stop()
	require.ErrorIs(t, <-failure, context.Canceled)
	<-arrived
	close(proceed)
	tasks.Wait()
	assert.EqualValues(t, 2, blobs.Load(), "the configuration and the layer")
	assert.Empty(t, entriesIn(t, store, "partial"))
}

func entriesIn(t *testing.T, store *images.Store, dir string) []os.DirEntry {
	entries, err := os.ReadDir(filepath.Join(store.Dir, dir))
	require.NoError(t, err)
	return entries
}

func TestALayerThatDoesNotMatchItsDigestIsRefused(t *testing.T) {
	t.Parallel()
	registry := imagetest.NewRegistry(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			honest := httptest.NewRecorder()
			next.ServeHTTP(honest, r)
			w.Header().Set("Content-Type", honest.Header().Get("Content-Type"))
			_, _ = w.Write(bytes.ReplaceAll(honest.Body.Bytes(), []byte("honest"), []byte("forged")))
		})
	})
	store := newStore(t)
	_, err := store.Get(t.Context(), images.Request{Reference: registry.Push("acme/app:1", version("honest"))})
	require.ErrorContains(t, err, "checksum")
	assert.Empty(t, entriesIn(t, store, "complete"))
}

func TestSweepEvictsTheLeastRecentlyUsedThatNobodyNeeds(t *testing.T) {
	t.Parallel()
	registry := imagetest.NewRegistry(t)
	store := newStore(t)
	all := map[string]*images.Held{}
	for _, name := range []string{"held", "needed", "old", "recent"} {
		held, err := store.Get(t.Context(), images.Request{Reference: registry.Push("acme/"+name, version(name))})
		require.NoError(t, err)
		all[name] = held
	}
	all["held"].Share()
	for _, held := range all {
		held.Release()
	}
	require.NoError(t, os.MkdirAll(filepath.Join(store.Dir, "partial", "crashed.1", "root"), 0o700))
	store.MaxBytes = 3 * 5000
	require.NoError(t, store.Sweep([]string{all["needed"].ID}))
	assert.Len(t, entriesIn(t, store, "complete"), 3)
	assert.NoDirExists(t, all["old"].Root)
	assert.Empty(t, entriesIn(t, store, "partial"))

	all["held"].Release()
	store.MaxBytes = 0
	require.NoError(t, store.Sweep(nil))
	assert.Empty(t, entriesIn(t, store, "complete"))
	assert.Equal(t, "old", versionOf(t, store, images.Request{Reference: registry.Host + "/acme/old"}))
}

func TestADirectoryIsImportedAgainWhenItChanges(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	dir := t.TempDir()
	file := filepath.Join(dir, "version")
	require.NoError(t, os.WriteFile(file, nil, 0o644))
	require.NoError(t, os.Link(file, filepath.Join(dir, "a-link")))
	copies := 0
	for _, text := range []string{"first", "", "the second"} {
		if text != "" {
			require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
		}
		held, err := store.Import(t.Context(), dir, func() { copies++ })
		require.NoError(t, err)
		want, _ := os.ReadFile(file)
		got, _ := os.ReadFile(filepath.Join(held.Root, "version"))
		assert.Equal(t, want, got)
		held.Release()
	}
	assert.Equal(t, 2, copies)
}
