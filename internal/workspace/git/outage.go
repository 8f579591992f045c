package git

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/lazyregexp"
)

var (
	// serverFailure matches how git, curl and ssh say that a server cannot be reached, or that it is failing.
	serverFailure = lazyregexp.New(`(?i)(error:|HTTP) (5\d\d|408|429)\b|could not resolve|failed to connect|` +
		`connection (refused|reset|closed|was reset)|timed out|operation too slow|network is unreachable|` +
		`no route to host|empty reply|(recv|send) failure|curl (18|52|55|56|92)\b|early EOF|` +
		`non-properly terminated|SSL_ERROR_SYSCALL|kex_exchange_identification|remote: internal server error`)
	// serverRejection matches a push that the server failed to store. GitHub gives the reason "failure" with its
	// "fatal error in commit_refs".
	serverRejection = lazyregexp.New(`\[remote rejected\] \((failure|Internal Server Error)\)`)
)

// FetchOrLast is like Fetch. During an outage it returns the commit that it last fetched for the branch, if any.
func (m *Mirror) FetchOrLast(ctx context.Context, remote Remote, branch string) (string, error) {
	sha, err := m.Fetch(ctx, remote, branch)
	if !fault.IsOutage(err) {
		return sha, err
	}
	if last := m.LastFetched(ctx, branch); last != "" {
		return last, nil
	}
	return "", err
}

func (m *Mirror) memo(name string) string { return filepath.Join(m.dir, "handoff-"+name+".json") }

// Remember keeps something that the remote has said in the mirror, for use during an outage.
func (m *Mirror) Remember(name string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if known, _ := os.ReadFile(m.memo(name)); bytes.Equal(known, encoded) {
		return nil
	}
	draft, err := os.CreateTemp(m.dir, "handoff-*.tmp")
	if err != nil {
		return fmt.Errorf("remembering the %s: %w", name, err)
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(encoded)
	if err := errors.Join(err, draft.Close()); err != nil {
		return fmt.Errorf("remembering the %s: %w", name, err)
	}
	return os.Rename(draft.Name(), m.memo(name))
}

// Recall reads what Remember kept into value, and reports whether there was anything.
func (m *Mirror) Recall(name string, value any) bool {
	encoded, err := os.ReadFile(m.memo(name))
	return err == nil && json.Unmarshal(encoded, value) == nil
}
