package imagetest

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/images"
)

// Image describes an image to push.
type Image struct {
	// Base is Debian, Databases or empty.
	Base string
	// Files go in a layer above Base, by their paths. They are executable, and belong to root.
	Files map[string]string
	// Layers are archives that go above those. They may be compressed.
	Layers [][]byte
	Config images.Config
	// Architecture is this machine's if it is empty.
	Architecture string
}

// Registry is a container registry on loopback.
type Registry struct {
	// URL serves as a mirror's address. Host is the first part of the names of the registry's images.
	URL, Host string

	t testing.TB
	// pushHost is the same registry, with nothing in front of it.
	pushHost string
	// bases has the paths of the large layers by digest. They are served from their files, and never uploaded.
	bases sync.Map
}

// Middleware stands in front of a registry. Pushes do not pass through it.
type Middleware func(http.Handler) http.Handler

// NewRegistry starts a registry that lasts until the test ends.
func NewRegistry(t testing.TB, middleware ...Middleware) *Registry {
	r := &Registry{t: t}
	stored := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, digest, _ := strings.Cut(request.URL.Path, "/blobs/")
		if file, isBase := r.bases.Load(digest); isBase {
			http.ServeFile(w, request, fmt.Sprint(file))
		} else {
			stored.ServeHTTP(w, request)
		}
	})
	r.pushHost = serve(t, handler)
	for _, wrap := range middleware {
		handler = wrap(handler)
	}
	r.Host = serve(t, handler)
	r.URL = "http://" + r.Host
	return r
}

func serve(t testing.TB, handler http.Handler) (host string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// RequireLogin makes a registry private.
func RequireLogin(username, password string) Middleware {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if gotUsername, gotPassword, _ := request.BasicAuth(); gotUsername != username || gotPassword != password {
				w.Header().Set("WWW-Authenticate", `Basic realm="registry"`)
				http.Error(w, "authentication required", http.StatusUnauthorized)
				return
			}
			next.ServeHTTP(w, request)
		})
	}
}

// Push stores an image where a mirror would have it, so "redis:7" goes to library/redis. Several images make an index
// of platforms. Push returns the image's full name in this registry.
func (r *Registry) Push(reference string, builds ...Image) string {
	parsed, err := name.NewTag(reference)
	require.NoError(r.t, err)
	path := "/" + parsed.RepositoryStr() + ":" + parsed.TagStr()
	target, err := name.NewTag(r.pushHost + path)
	require.NoError(r.t, err)
	var pushed remote.Taggable = r.build(builds[0])
	if len(builds) > 1 {
		var index v1.ImageIndex = empty.Index
		for _, build := range builds {
			platform := &v1.Platform{OS: "linux", Architecture: build.architecture()}
			index = mutate.AppendManifests(index,
				mutate.IndexAddendum{Add: r.build(build), Descriptor: v1.Descriptor{Platform: platform}})
		}
		pushed = index
	}
	require.NoError(r.t, remote.Push(target, pushed))
	return r.Host + path
}

func (i Image) architecture() string {
	if i.Architecture == "" {
		return runtime.GOARCH
	}
	return i.Architecture
}

func (r *Registry) build(described Image) v1.Image {
	var layers []v1.Layer
	if described.Base != "" {
		base := baseLayerOf(r.t, described.Base)
		r.bases.Store(base.digest.String(), base.file)
		layers = append(layers, base)
	}
	if described.Files != nil {
		layers = append(layers, static.NewLayer(Layer(r.t, described.Files), types.OCIUncompressedLayer))
	}
	for _, archive := range described.Layers {
		layers = append(layers, static.NewLayer(archive, types.OCIUncompressedLayer))
	}
	image, err := mutate.ConfigFile(empty.Image,
		&v1.ConfigFile{OS: "linux", Architecture: described.architecture(), Config: described.Config})
	require.NoError(r.t, err)
	image, err = mutate.AppendLayers(image, layers...)
	require.NoError(r.t, err)
	return image
}

// Layer returns an archive of executable files that belong to root.
func Layer(t testing.TB, files map[string]string) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		require.NoError(t, w.WriteHeader(&tar.Header{Name: path, Mode: 0o755, Size: int64(len(files[path]))}))
		_, err := io.WriteString(w, files[path])
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return archive.Bytes()
}

// baseLayer is one of the built root filesystems, uncompressed.
type baseLayer struct {
	file   string
	digest v1.Hash
	size   int64
}

var baseLayers sync.Map

func baseLayerOf(t testing.TB, name string) baseLayer {
	known, _ := baseLayers.Load(name)
	layer, isKnown := known.(baseLayer)
	if isKnown {
		return layer
	}
	layer.file = Archive(t, name)
	file, err := os.Open(layer.file)
	require.NoError(t, err)
	defer file.Close()
	sum := sha256.New()
	layer.size, err = io.Copy(sum, file)
	require.NoError(t, err)
	layer.digest = v1.Hash{Algorithm: "sha256", Hex: fmt.Sprintf("%x", sum.Sum(nil))}
	baseLayers.Store(name, layer)
	return layer
}

func (l baseLayer) Digest() (v1.Hash, error)             { return l.digest, nil }
func (l baseLayer) DiffID() (v1.Hash, error)             { return l.digest, nil }
func (l baseLayer) Compressed() (io.ReadCloser, error)   { return os.Open(l.file) }
func (l baseLayer) Uncompressed() (io.ReadCloser, error) { return os.Open(l.file) }
func (l baseLayer) Size() (int64, error)                 { return l.size, nil }
func (l baseLayer) MediaType() (types.MediaType, error)  { return types.OCIUncompressedLayer, nil }
