package services

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/workspace/userns"
)

// liveDir has what the services have written on top of their saved data.
func (g *Group) liveDir() string { return filepath.Join(g.dir, "live") }

// Reset starts the services again from their saved data. What they have written since is lost.
func (g *Group) Reset() error {
	defer g.Start()
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.machine == nil {
		return nil
	}
	g.end(errDiscarded)
	return errors.Join(g.unmount(), userns.RemoveAll(g.liveDir()))
}

// StartEmpty starts the services with no data, as the setup steps expect to find them.
func (g *Group) StartEmpty() error {
	g.mu.Lock()
	g.saved = ""
	g.mu.Unlock()
	return g.Reset()
}

func (g *Group) unmount() (err error) {
	for _, c := range g.containers {
		err = errors.Join(err, c.unmount())
	}
	return err
}

// Save stops services that StartEmpty started, and makes their data the saved data. It leaves out that of a service
// which did not start. It also leaves out data that holds one of the secrets, and returns a failure for that.
func (g *Group) Save(ctx context.Context, secrets []string) (failures []Failure, _ error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.machine == nil {
		return nil, nil
	}
	runs := map[*container]*run{}
	for _, c := range g.containers {
		runs[c] = c.run
	}
	g.end(context.Canceled)
	failures = g.news // A service may pass the disk limit while it stops.
	g.news = nil
	if err := errors.Join(g.unmount(), os.MkdirAll(g.liveDir(), 0o700)); err != nil {
		return nil, err
	}
	for _, c := range g.containers {
		data := c.dataIn(g.liveDir())
		if r := runs[c]; r != nil && r.failure == nil && !r.wasReset {
			file, err := findText(ctx, data, c.foreign(secrets))
			if err != nil {
				return nil, fmt.Errorf("searching the service %s for secrets: %w", c.Name, err)
			}
			if file == "" {
				continue
			}
			failures = append(failures, Failure{Service: c.Name, Message: fmt.Sprintf(
				"The data of the service %s was not kept, because %q held a secret or the steps' token. "+
					"A service may store only the secrets that its own entry gives it.", c.Name, file)})
		}
		if err := userns.RemoveAll(data); err != nil {
			return nil, err
		}
	}
	g.saved = filepath.Join(g.dir, "saved")
	return failures, errors.Join(userns.RemoveAll(g.saved), os.Rename(g.liveDir(), g.saved))
}

// foreign returns the forms of the secrets that the service was not given. It gets its own at each start anyway.
func (s Service) foreign(secrets []string) []string {
	given := strings.Join(slices.Concat(s.Env, s.Command, s.Health.Test), "\n")
	isOwn := func(value string) bool { return strings.Contains(given, value) }
	return secret.Forms(slices.DeleteFunc(slices.Clone(secrets), isOwn)...)
}

// findText returns the path, within dir, of a file that holds one of the texts, or "". An image may have no programs to
// search with, so it uses the worker's grep, which follows no link and opens no device.
func findText(ctx context.Context, dir string, texts []string) (string, error) {
	if len(texts) == 0 {
		return "", nil
	}
	var found strings.Builder
	const script = `grep -rlzF -D skip -f - -- "$0"; test $? -le 1`
	err := userns.Run(ctx, strings.NewReader(strings.Join(texts, "\n")+"\n"), &found, "sh", "-c", script, dir)
	first, _, _ := strings.Cut(found.String(), "\n")
	return strings.TrimPrefix(first, dir), err
}

// MoveSaved moves what Save kept, if anything, to dir. Afterwards the group can only be closed.
func (g *Group) MoveSaved(dir string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.machine == nil || g.saved == "" {
		return nil
	}
	return os.Rename(g.saved, dir)
}
