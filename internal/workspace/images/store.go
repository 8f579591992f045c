// Package images pulls container images, and keeps them unpacked on the worker. Workers on one machine share them, and
// coordinate through file locks, which a crash releases.
package images

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// recheckAge is how long a tag is taken to name the same image.
const recheckAge = time.Hour

// Config is what an image says about running it: Env, Entrypoint, Cmd, User, Volumes, Healthcheck and so on.
type Config = v1.Config

// Store keeps unpacked images in Dir. It is safe for concurrent use.
type Store struct {
	Dir string
	// MaxBytes limits the total size of the images. Those in use are kept even above the limit.
	MaxBytes int64
	// MaxImageBytes limits what one image may unpack to. It has a default.
	MaxImageBytes int64
	// Mirror, if set, is asked for every image in place of the image's own registry.
	Mirror *url.URL
}

// Request asks for an image.
type Request struct {
	Reference string
	// Logins may be for any registries. Only the first for the registry that is asked is sent.
	Logins []Login
	// Transport must keep the requests from private addresses, unless Handoff's admin chose the image. Then it is nil.
	Transport http.RoundTripper
	// ReadOnly asks for files that bubblewrap can show, on a worker that cannot run containers.
	ReadOnly bool
	// Progress, which may be nil, is called often during a download, one call at a time.
	Progress func(Progress)
}

func (r Request) report(p Progress) {
	if r.Progress != nil {
		r.Progress(p)
	}
}

// Progress says how a download is going.
type Progress struct {
	// Waiting means that someone else is downloading the image. Otherwise Done of Total bytes have arrived.
	Waiting     bool
	Done, Total int64
}

// Get returns the image that the reference last named, without asking its registry. If the worker does not have that
// image, Get pulls it.
func (s *Store) Get(ctx context.Context, r Request) (*Held, error) {
	o, err := s.originOf(r)
	if err != nil {
		return nil, err
	}
	id, _ := os.Readlink(s.namePath(o, r))
	if held := s.hold(id); held != nil {
		return held, nil
	}
	return s.Pull(ctx, r)
}

// Pull asks the registry which image the reference names, and downloads it unless the worker has it.
func (s *Store) Pull(ctx context.Context, r Request) (*Held, error) {
	o, err := s.originOf(r)
	if err != nil {
		return nil, err
	}
	held, err := s.pull(ctx, o, r)
	if err != nil {
		return nil, fmt.Errorf("the image %s cannot be used: %w", r.Reference, o.explain(err))
	}
	if err := s.name(s.namePath(o, r), held.ID); err != nil {
		held.Release()
		return nil, err
	}
	return held, nil
}

// Probe asks the registry for the image's manifest, and downloads nothing else.
func (s *Store) Probe(ctx context.Context, r Request) error {
	o, err := s.originOf(r)
	if err != nil {
		return err
	}
	_, err = o.resolve(ctx)
	return o.explain(err)
}

func (s *Store) pull(ctx context.Context, o origin, r Request) (*Held, error) {
	image, err := o.resolve(ctx)
	if err != nil {
		return nil, err
	}
	digest, err := image.Digest()
	if err != nil {
		return nil, err
	}
	// The repository counts, or anyone could get a private image by serving a copy of its manifest.
	id := hash(o.reference.Context().Name(), digest.String(), r.ReadOnly)
	return s.holdOrAdd(ctx, id, r, func(into *unpacker) (record, error) {
		config, err := download(ctx, image, into, r.report)
		return record{Digest: digest.String(), Config: config}, err
	})
}

// Recheck pulls a tag again if it was last resolved long ago, so that a later Get returns its newest image.
func (s *Store) Recheck(ctx context.Context, r Request) error {
	o, err := s.originOf(r)
	if err != nil || isPinned(o.reference) {
		return err
	}
	link := s.namePath(o, r)
	info, err := os.Lstat(link)
	if err != nil || time.Since(info.ModTime()) < recheckAge {
		return nil //nolint:nilerr // A tag with no link is resolved by the next Get.
	}
	// Renewing the link first keeps every other task from asking too, even while the registry is down.
	id, err := os.Readlink(link)
	if err != nil {
		return err
	}
	if err := s.name(link, id); err != nil {
		return err
	}
	held, err := s.Pull(ctx, r)
	held.Release()
	return err
}

// namePath is a symbolic link whose text is the ID of the image that a reference last named.
func (s *Store) namePath(o origin, r Request) string {
	return filepath.Join(s.Dir, namesDir, o.key(r.ReadOnly))
}

func (s *Store) name(link, id string) error {
	draft := link + "." + rand.Text()
	if err := os.Symlink(id, draft); err != nil {
		return err
	}
	return os.Rename(draft, link)
}

func hash(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return fmt.Sprintf("%x", sum[:16])
}
