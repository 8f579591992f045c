// Package toolcache holds the toolchains that all of a machine's repositories share, in the layout of a hosted runner's
// tool cache. Sandboxes only read it. It is filled by an admin, and by the worker, from addresses that are fixed here.
package toolcache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/mod/semver"
)

const (
	// completeSuffix names the file that says that the entry beside it is whole.
	completeSuffix  = ".complete"
	maxArchiveSize  = 1 << 30
	downloadTimeout = 10 * time.Minute
)

// Arch is this machine's architecture, as a tool cache names it.
var Arch = strings.Replace(runtime.GOARCH, "amd64", "x64", 1)

// Cache is a directory of entries, each at TOOL/VERSION/ARCH. Workers may share it.
type Cache struct {
	Dir string
	// Client downloads releases. If it is nil, nothing is downloaded.
	Client *http.Client
}

// Open makes the directory if necessary, and lets a container's users read it.
func Open(dir string) (*Cache, error) {
	return &Cache{Dir: dir}, makeReadableDir(dir)
}

func makeReadableDir(dir string) error {
	err := os.Mkdir(dir, 0o755)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return errors.Join(err, os.Chmod(dir, 0o755))
}

// Entries lists the whole entries.
func (c *Cache) Entries() []string { return c.matching("*/*") }

func (c *Cache) matching(pattern string) []string {
	entries, _ := fs.Glob(os.DirFS(c.Dir), path.Join(pattern, Arch+completeSuffix)) // The patterns are valid.
	for i, marker := range entries {
		entries[i] = strings.TrimSuffix(marker, completeSuffix)
	}
	return entries
}

// Get returns the newest entry with the release's major version. If there is none, it downloads the release.
func (c *Cache) Get(ctx context.Context, r Release) (entry string, err error) {
	major, _, _ := strings.Cut(r.Version, ".")
	if entries := c.matching(path.Join(r.Tool, major+".*")); len(entries) > 0 {
		return slices.MaxFunc(entries, byVersion), nil
	}
	entry = path.Join(r.Tool, r.Version, Arch)
	if err := c.download(ctx, r, filepath.Join(c.Dir, entry)); err != nil {
		return "", fmt.Errorf("downloading %s: %w. An admin can put it in the tool cache, as %s", r.URL(), err, entry)
	}
	return entry, nil
}

func byVersion(a, b string) int {
	version := func(entry string) string { return "v" + path.Base(path.Dir(entry)) }
	return semver.Compare(version(a), version(b))
}

func (c *Cache) download(ctx context.Context, r Release, dir string) error {
	if c.Client == nil {
		return errors.New("the worker has no network")
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	version := filepath.Dir(dir)
	if err := errors.Join(makeReadableDir(filepath.Dir(version)), makeReadableDir(version)); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(dir + completeSuffix); err == nil {
		return nil // Another task downloaded it meanwhile.
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.URL(), nil)
	if err != nil {
		return err
	}
	response, err := c.Client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	if err := unpack(ctx, r, io.LimitReader(response.Body, maxArchiveSize), dir); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return os.WriteFile(dir+completeSuffix, nil, 0o644)
}

func unpack(ctx context.Context, r Release, archive io.Reader, dir string) error {
	// The entry must be on disk before its marker is. PowerShell's archive has a program that is not executable.
	const script = `rm -rf "$1"; mkdir "$1"; cd "$1"
		tar -xzf - --no-same-owner --strip-components="$2"
		chmod -R a+rX,go-w .; chmod a+x "$3"; sync -f .`
	strip := "1"
	if r.isFlat {
		strip = "0"
	}
	cmd := exec.CommandContext(ctx, "sh", "-ec", script, "sh", dir, strip, r.Program)
	cmd.Stdin = archive
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %.500s", err, output)
	}
	return nil
}
