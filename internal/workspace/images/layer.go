// Package images pulls container images, and keeps them unpacked on the worker.
package images

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/containerd/containerd/v2/pkg/archive"

	"github.com/handoff/handoff/internal/workspace/userns"
)

// UnpackCommand is the argument that makes this program unpack a layer. It must then call Unpack.
const UnpackCommand = "unpack"

// ApplyLayer adds an uncompressed layer to the root filesystem in dir. Only a process in a user namespace can give the
// files their owners, so this program runs itself in one.
func ApplyLayer(ctx context.Context, dir string, layer io.Reader) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	return userns.Run(ctx, layer, io.Discard, program, UnpackCommand, dir)
}

// Unpack applies the layer on standard input to dir.
func Unpack(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if _, err := archive.Apply(context.Background(), dir, os.Stdin, archive.WithFilter(shiftOwner)); err != nil {
		return err
	}
	return os.Chown(dir, userns.Shift, userns.Shift)
}

// shiftOwner turns the container's ids into the namespace's, so that no file belongs to the worker.
func shiftOwner(header *tar.Header) (keep bool, _ error) {
	if min(header.Uid, header.Gid) < 0 || max(header.Uid, header.Gid) >= userns.IDs {
		return false, fmt.Errorf("the owner of %q has an id above %d", header.Name, userns.IDs-1)
	}
	header.Uid += userns.Shift
	header.Gid += userns.Shift
	return true, nil
}
