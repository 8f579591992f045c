// Package identity knows each repository on GitHub by its ID, and follows it when it is renamed or transferred.
//
// Everything else in Handoff goes by name. Whoever is about to act on a name, or has a reason to doubt one, asks the
// Tracker first.
package identity

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// Tracker keeps the stored names of repositories the same as GitHub's.
type Tracker struct {
	Store    *store.Store
	Settings *settings.Settings

	// learning is held by LearnIDs, and guards refusedAt.
	learning  sync.Mutex
	refusedAt map[string]time.Time
}

// Resolve asks GitHub which repository a name leads to, and stores any change. It returns that repository under the
// name that Handoff has for it now.
func (t *Tracker) Resolve(ctx context.Context, name string) (store.Identity, error) {
	client, err := t.Settings.GitHubClient(ctx)
	if err != nil {
		return store.Identity{}, err
	}
	heard, err := ask(ctx, client, name)
	if err != nil {
		return heard, err
	}
	known, err := t.Store.Recall(ctx, heard)
	if err != nil {
		return heard, err
	}
	if known.IDOfName == heard.GitHubID && strings.EqualFold(name, heard.Name) {
		return heard, t.followCase(ctx, heard.Name)
	}
	err = t.follow(ctx, client, name, heard)
	if errors.Is(err, store.ErrDuplicate) && known.NameOfID != "" {
		slog.Warn("a plain git repository has the new name of a repository on GitHub, which keeps its old one",
			"repo", known.NameOfID, "name", heard.Name)
		heard.Name = known.NameOfID
		return heard, nil
	}
	return heard, err
}

// followCase gives a stored repository the letter case that its name has on GitHub.
func (t *Tracker) followCase(ctx context.Context, name string) error {
	repo, err := t.Settings.RepositoryOrNew(ctx, name)
	if err != nil || repo.ID == 0 || !repo.OnGitHub() || repo.Name == name {
		return err
	}
	return t.Store.RenameRepository(audit.By(ctx, audit.Handoff), repo.Name, name)
}

// follow stores that a name has led to a repository.
func (t *Tracker) follow(ctx context.Context, client *github.Client, name string, heard store.Identity) error {
	asked := heard
	asked.Name = name
	known, err := t.Store.Recall(ctx, asked)
	if err != nil {
		return err
	}
	repo, err := t.Settings.RepositoryOrNew(ctx, name)
	switch {
	case err != nil:
		return err
	case known.IDOfName == 0 && repo.ID != 0: // It is stored, and has yet to learn its ID.
		return t.record(ctx, client, heard, name)
	case known.IDOfName != 0 && known.IDOfName != heard.GitHubID:
		// The repository took the name from another, even if it has been renamed again since.
		err = t.record(ctx, client, asked, "")
	case known.NameOfID == "": // It may be a stored repository that was renamed before it learned its ID.
		err = t.LearnIDs(ctx)
	}
	if err != nil {
		return err
	}
	return t.record(ctx, client, heard, "")
}

// IsFinal reports whether an error of the Tracker is about that one repository, and would only happen again.
func IsFinal(err error) bool {
	if err == nil {
		return false
	}
	cause := fault.Of(err)
	return errors.Is(err, store.ErrDuplicate) || cause.Kind == fault.Deterministic && !cause.Widespread
}

// Doubts reports whether a name and an ID that GitHub gave together differ from what is stored. It does not ask GitHub.
func (t *Tracker) Doubts(ctx context.Context, name string, githubID int64) (bool, error) {
	heard, known, err := t.recall(ctx, name, githubID)
	return known.Contradicts(heard), err
}

// NameOf returns the name that Handoff has for an ID, in lower case, or "".
func (t *Tracker) NameOf(ctx context.Context, githubID int64) (string, error) {
	_, known, err := t.recall(ctx, "", githubID)
	return known.NameOfID, err
}

func (t *Tracker) recall(
	ctx context.Context, name string, githubID int64,
) (heard store.Identity, known store.Recollection, err error) {
	client, err := t.Settings.GitHubClient(ctx)
	if githubID == 0 || errors.Is(err, settings.ErrNoGitHub) {
		return heard, known, nil
	}
	if err != nil {
		return heard, known, err
	}
	heard = store.Identity{Name: name, GitHubURL: client.WebURL(), GitHubID: githubID}
	known, err = t.Store.Recall(ctx, heard)
	return heard, known, err
}

func ask(ctx context.Context, client *github.Client, name string) (store.Identity, error) {
	found, err := client.Repository(ctx, name)
	return store.Identity{Name: found.FullName, GitHubURL: client.WebURL(), GitHubID: found.ID}, err
}

// record stores what GitHub has said. If the name stood for another repository, it first finds out where that one went.
func (t *Tracker) record(ctx context.Context, client *github.Client, heard store.Identity, storedAs string) error {
	known, err := t.Store.Recall(ctx, heard)
	if err != nil {
		return err
	}
	if known.IDOfName != 0 && known.IDOfName != heard.GitHubID {
		listed, err := client.ReachableRepositories(ctx)
		at := slices.IndexFunc(listed, func(r github.ListedRepository) bool { return r.ID == known.IDOfName })
		if at >= 0 {
			moved := store.Identity{Name: listed[at].FullName, GitHubURL: heard.GitHubURL, GitHubID: known.IDOfName}
			err = t.identify(ctx, client, moved, "")
		}
		if err != nil && !IsFinal(err) {
			return fmt.Errorf("looking for the repository that was called %s: %w", heard.Name, err)
		}
	}
	return t.identify(ctx, client, heard, storedAs)
}

func (t *Tracker) identify(ctx context.Context, client *github.Client, heard store.Identity, storedAs string) error {
	ctx = audit.By(ctx, audit.Handoff) // Whoever made Handoff look did not rename the repository.
	known, err := t.Store.Recall(ctx, heard)
	if err != nil {
		return err
	}
	for _, former := range []string{known.NameOfID, storedAs} {
		if former != "" && !sameOwner(former, heard.Name) {
			if err := t.prepareTransfer(ctx, former); err != nil {
				return err
			}
		}
	}
	if err := t.Store.Identify(ctx, heard, storedAs); err != nil {
		return fmt.Errorf("storing the ID of %s: %w", heard.Name, err)
	}
	if known.Contradicts(heard) {
		client.ForgetInstallations() // Tokens are cached by name.
	}
	return nil
}

func sameOwner(a, b string) bool {
	return strings.EqualFold(string(store.Scope(a).Organization()), string(store.Scope(b).Organization()))
}

// prepareTransfer keeps the requests that did not count under a repository's former owner from counting under a new
// owner whose policy is older.
func (t *Tracker) prepareTransfer(ctx context.Context, name string) error {
	repo, err := t.Settings.RepositoryOrNew(ctx, name)
	if err != nil {
		return err
	}
	stack, err := t.Settings.Policy(ctx, repo)
	if err != nil {
		return err
	}
	since := time.Now().UTC()
	if stack.Agent().Allowed {
		since, err = t.Settings.AgentChangedAt(ctx, repo)
		if err != nil {
			return err
		}
	}
	return t.Store.IgnoreTriggersBefore(ctx, name, since)
}
