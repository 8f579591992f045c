package images

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxConfigBytes = 4 << 20
	maxLayers      = 256
	// stallTimeout is how long a registry may send nothing.
	stallTimeout = time.Minute
)

var errStalled = errors.New("the registry stopped answering")

// origin is the place to ask for an image, and the way to ask.
type origin struct {
	// image is the reference as it was given, and reference is where it leads.
	image     string
	reference name.Reference
	login     Login
	// restricted is nil if any address may be reached.
	restricted http.RoundTripper
}

func (s *Store) originOf(r Request) (o origin, err error) {
	o.reference, err = parse(r.Reference)
	if err != nil {
		return o, unusable("%w", err)
	}
	o.image = r.Reference
	o.restricted = r.Transport
	if s.Mirror != nil {
		o.restricted = nil // Handoff's admin chose the mirror.
		o.login.Username = s.Mirror.User.Username()
		o.login.Password, _ = s.Mirror.User.Password()
		o.reference, err = inMirror(o.reference, s.Mirror)
		if err != nil || s.Mirror.User != nil {
			return o, err
		}
	}
	for _, login := range r.Logins {
		if strings.EqualFold(login.Registry, o.reference.Context().RegistryStr()) {
			o.login = login
			break
		}
	}
	return o, nil
}

// key differs between two origins unless whoever may read the one may read the other.
func (o origin) key(readOnly bool) string {
	return hash(o.reference.Name(), o.login.Username, o.login.Password, o.restricted == nil, readOnly)
}

// resolve reads the manifest of the image for this machine. ctx also governs later downloads.
func (o origin) resolve(ctx context.Context) (v1.Image, error) {
	auth := authn.Anonymous
	if o.login.Password != "" {
		auth = &authn.Basic{Username: o.login.Username, Password: o.login.Password}
	}
	sender := carefulTransport{remote.DefaultTransport}
	if o.restricted != nil {
		sender.next = o.restricted
	}
	image, err := remote.Image(o.reference, remote.WithContext(ctx), remote.WithAuth(auth),
		remote.WithTransport(sender), remote.WithUserAgent("handoff"),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
	if err != nil && strings.Contains(err.Error(), "no child with platform") {
		return nil, unusable("it has no build for linux/%s", runtime.GOARCH)
	}
	return image, err
}

// explain says whether a failed request is worth repeating, and what to do if not.
func (o origin) explain(err error) error {
	refusal, ok := errors.AsType[*transport.Error](err)
	if !ok {
		return err
	}
	host := o.reference.Context().RegistryStr()
	said := untrusted.Line(refusal.Error(), 300)
	switch refusal.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		if o.login.Password != "" {
			return fault.Permanent(
				"Check the image's name, and the login for "+host+".",
				"the login is refused: %s",
				said,
			)
		}
		return fault.Permanent("Check the image's name. If it is private, give a login for "+host+".",
			"access is denied: %s", said)
	case http.StatusNotFound:
		return fault.Permanent("Check the image's name and tag.", "%s does not have it: %s", host, said)
	case http.StatusTooManyRequests:
		return fault.Limited(5*time.Minute, "%s limits downloads: %s", host, said)
	}
	if refusal.StatusCode >= http.StatusInternalServerError {
		return fault.RegistryOutage(o.image, errors.New(said))
	}
	return errors.New(said)
}

// carefulTransport sends nothing in clear text, and gives up on a registry that stops answering.
type carefulTransport struct{ next http.RoundTripper }

func (t carefulTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !isSecure(request.URL) {
		return nil, fmt.Errorf("%s must be reached by HTTPS", request.URL.Host)
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	body := &watchedBody{cancel: cancel, stall: time.AfterFunc(stallTimeout, func() { cancel(errStalled) })}
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	body.stall.Stop()
	if err != nil {
		cancel(nil)
		return nil, err
	}
	body.ReadCloser = response.Body
	response.Body = body
	return response, nil
}

type watchedBody struct {
	io.ReadCloser
	stall  *time.Timer
	cancel context.CancelCauseFunc
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.stall.Reset(stallTimeout)
	defer b.stall.Stop()
	return b.ReadCloser.Read(p)
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

// download unpacks an image's layers as they arrive, and returns its configuration.
func download(ctx context.Context, image v1.Image, into *unpacker, report func(Progress)) (Config, error) {
	manifest, err := image.Manifest()
	if err != nil {
		return Config{}, err
	}
	config, err := runnableConfig(image, manifest)
	if err != nil {
		return config, err
	}
	progress := &Progress{}
	for _, layer := range manifest.Layers {
		progress.Total += layer.Size
	}
	report(*progress)
	for _, described := range manifest.Layers {
		layer, err := image.LayerByDigest(described.Digest)
		if err != nil {
			return config, err
		}
		if err := applyRemote(ctx, &countedLayer{Layer: layer, progress: progress, report: report}, into); err != nil {
			return config, err
		}
	}
	return config, nil
}

func runnableConfig(image v1.Image, manifest *v1.Manifest) (Config, error) {
	size := manifest.Config.Size
	if !manifest.Config.MediaType.IsConfig() || size < 0 || size > maxConfigBytes || len(manifest.Layers) == 0 {
		return Config{}, unusable("it is not a container image")
	}
	if len(manifest.Layers) > maxLayers {
		return Config{}, unusable("it has more than %d layers", maxLayers)
	}
	file, err := image.ConfigFile()
	if err != nil {
		return Config{}, err
	}
	if file.OS != "" && file.OS != "linux" || file.Architecture != "" && file.Architecture != runtime.GOARCH {
		return Config{}, unusable("it is built for %.20s/%.20s, and this worker is linux/%s",
			file.OS, file.Architecture, runtime.GOARCH)
	}
	return file.Config, nil
}

func applyRemote(ctx context.Context, layer *countedLayer, into *unpacker) error {
	decoded, err := partial.CompressedToLayer(layer)
	if err != nil {
		return err
	}
	archive, err := decoded.Uncompressed()
	if err != nil {
		return err
	}
	defer archive.Close()
	return into.apply(ctx, archive)
}

// countedLayer reports how much of a layer has arrived.
type countedLayer struct {
	v1.Layer
	io.ReadCloser
	progress *Progress
	report   func(Progress)
}

func (l *countedLayer) Compressed() (_ io.ReadCloser, err error) {
	l.ReadCloser, err = l.Layer.Compressed()
	return l, err
}

func (l *countedLayer) Read(p []byte) (int, error) {
	n, err := l.ReadCloser.Read(p)
	if n > 0 {
		l.progress.Done += int64(n)
		l.report(*l.progress)
	}
	return n, err
}
