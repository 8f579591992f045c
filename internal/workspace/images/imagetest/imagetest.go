// Package imagetest gives tests real container images, which are built from Debian's packages.
package imagetest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace/images"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/userns"
)

// The root filesystems that scripts/test-images builds.
const (
	// Debian has apt, sudo, git and curl.
	Debian = "debian"
	// Databases has PostgreSQL and Redis, and no entry point.
	Databases = "databases"
)

// archives returns the directory of the built root filesystems. It builds those that are missing.
var archives = sync.OnceValues(func() (string, error) {
	// scripts/test-unprivileged sets this for its user, who can run no build.
	if dir := os.Getenv("HANDOFF_TEST_IMAGES"); dir != "" {
		return dir, nil
	}
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	dir := filepath.Join(root, ".tools", "images")
	if output, err := exec.Command(filepath.Join(root, "scripts", "test-images"), dir).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the test images: %w: %s", err, output)
	}
	return dir, nil
})

// Archive returns the path of a root filesystem's tar file.
func Archive(t testing.TB, name string) string {
	dir, err := archives()
	require.NoError(t, err)
	return filepath.Join(dir, name+".tar")
}

// Unpacked returns an image that lasts until the test ends. Unpacking is slow, so let subtests share one.
func Unpacked(t testing.TB, name string) *sandbox.Image {
	layer, err := os.Open(Archive(t, name))
	require.NoError(t, err)
	defer layer.Close()
	root := filepath.Join(t.TempDir(), name)
	t.Cleanup(func() { require.NoError(t, userns.RemoveAll(root)) })
	require.NoError(t, images.ApplyLayer(t.Context(), root, layer))
	return &sandbox.Image{Root: root}
}
