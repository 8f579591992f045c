package images

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/containerd/containerd/v2/pkg/archive"

	"github.com/handoff/handoff/internal/workspace/userns"
)

// UnpackCommand is the argument that makes this program unpack a layer. It must then call Unpack.
const UnpackCommand = "unpack"

// maxPadding is the most that may follow the end of a layer's archive.
const maxPadding = 16 << 20

// ApplyLayer adds an uncompressed layer to the root filesystem in dir, for containers.
func ApplyLayer(ctx context.Context, dir string, layer io.Reader) error {
	u := unpacker{root: dir, budget: budget{dir: filepath.Dir(dir)}}
	return u.apply(ctx, layer)
}

// unpacker builds a root filesystem from layers that it does not trust.
type unpacker struct {
	root string
	// readOnly gives every file to the worker, for bubblewrap. Otherwise the files belong to the subordinate ids.
	readOnly bool
	budget   budget
}

// apply reads an uncompressed layer to its end, which is where a download's digest is checked.
func (u *unpacker) apply(ctx context.Context, layer io.Reader) error {
	if err := os.MkdirAll(u.root, 0o755); err != nil {
		return err
	}
	cleaned, sink := io.Pipe()
	cleanErr := make(chan error, 1)
	go func() {
		err := u.clean(layer, sink)
		sink.CloseWithError(err)
		cleanErr <- err
	}()
	extractErr := u.extract(ctx, cleaned)
	cleaned.Close()
	if err := <-cleanErr; err != nil && !errors.Is(err, io.ErrClosedPipe) {
		return err
	}
	if extractErr != nil && ctx.Err() == nil {
		return unusable("a layer cannot be unpacked: %v", extractErr)
	}
	return context.Cause(ctx)
}

func (u *unpacker) extract(ctx context.Context, layer io.Reader) error {
	if u.readOnly {
		_, err := archive.Apply(ctx, u.root, layer, archive.WithNoSameOwner())
		return err
	}
	// Only a process in a user namespace can give the files their owners, so this program runs itself in one.
	program, err := os.Executable()
	if err != nil {
		return err
	}
	return userns.Run(ctx, layer, io.Discard, program, UnpackCommand, u.root)
}

// clean copies a layer's entries that are safe to extract.
func (u *unpacker) clean(layer io.Reader, sink io.Writer) error {
	in := tar.NewReader(layer)
	out := tar.NewWriter(sink)
	for {
		header, err := in.Next()
		switch {
		case err == io.EOF: //nolint:errorlint // A download that broke off may wrap it.
			if err := skipPadding(layer); err != nil {
				return err
			}
			return out.Close()
		case errors.Is(err, tar.ErrHeader):
			return unusable("a layer is not a tar archive")
		case err != nil:
			return err
		}
		if err := u.budget.spend(header); err != nil {
			return err
		}
		safe, err := u.safeHeader(header)
		if err != nil {
			return err
		}
		if safe == nil {
			continue
		}
		if err := out.WriteHeader(safe); err != nil {
			return err
		}
		if _, err := io.Copy(out, in); err != nil {
			return err
		}
	}
}

func skipPadding(layer io.Reader) error {
	skipped, err := io.Copy(io.Discard, io.LimitReader(layer, maxPadding))
	if skipped == maxPadding {
		return unusable("a layer has data after the end of its archive")
	}
	return err
}

// safeHeader returns the entry to extract, or nil for a device or a pipe. It leaves out extended attributes, which
// could give a file capabilities or steer the overlay.
func (u *unpacker) safeHeader(h *tar.Header) (*tar.Header, error) {
	safe := &tar.Header{
		Typeflag: h.Typeflag, Name: h.Name, Linkname: h.Linkname, Mode: h.Mode & 0o7777, ModTime: h.ModTime,
		Uid: h.Uid + userns.Shift, Gid: h.Gid + userns.Shift, Format: tar.FormatPAX,
	}
	switch h.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		safe.Typeflag = tar.TypeReg
		safe.Size = h.Size
	case tar.TypeDir, tar.TypeSymlink, tar.TypeLink:
	default:
		return nil, nil
	}
	if leavesRoot(h.Name) || h.Typeflag == tar.TypeLink && leavesRoot(h.Linkname) {
		return nil, unusable("the entry %.200q of a layer points outside the image", h.Name)
	}
	if min(h.Uid, h.Gid) < 0 || max(h.Uid, h.Gid) >= userns.IDs {
		// Images that were built on a machine in a directory service have such owners, and a container has no such id.
		safe.Uid = userns.Shift
		safe.Gid = userns.Shift
		safe.Mode &= 0o1777
	}
	if u.readOnly {
		safe.Mode = safe.Mode&0o755 | 0o600
		if h.Typeflag == tar.TypeDir {
			safe.Mode |= 0o100
		}
	}
	return safe, nil
}

func leavesRoot(name string) bool {
	return !filepath.IsLocal(path.Clean("./" + strings.TrimLeft(name, "/")))
}

// Unpack applies the layer on standard input to dir. It cannot reach any other directory meanwhile.
func Unpack(dir string) error {
	if err := errors.Join(syscall.Chroot(dir), os.Chdir("/")); err != nil {
		return fmt.Errorf("entering %s: %w", dir, err)
	}
	syscall.Umask(0)
	if _, err := archive.Apply(context.Background(), "/", os.Stdin); err != nil {
		return err
	}
	return filepath.WalkDir("/", giveImpliedDirectory)
}

// giveImpliedDirectory gives the container's root a directory that was made for a file, with no entry of its own.
func giveImpliedDirectory(name string, entry fs.DirEntry, err error) error {
	if err != nil || !entry.IsDir() {
		return err
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if statOf(info).Uid >= userns.Shift {
		return nil
	}
	return os.Lchown(name, userns.Shift, userns.Shift)
}
