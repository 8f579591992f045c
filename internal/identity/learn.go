package identity

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

const (
	// askAgainAfter is the wait before GitHub is asked again for the ID of a stored repository that it did not show.
	askAgainAfter = 5 * time.Minute
	// maxAsked bounds the repositories that one call of LearnIDs asks about one by one. Each may cost a new token, and
	// GitHub allows few of those in a minute.
	maxAsked = 50
)

// LearnIDs gets from GitHub the ID of each stored repository that has none yet, whether it is switched on or off.
func (t *Tracker) LearnIDs(ctx context.Context) error {
	client, err := t.Settings.GitHubClient(ctx)
	if errors.Is(err, settings.ErrNoGitHub) {
		return nil
	}
	if err != nil {
		return err
	}
	t.learning.Lock()
	defer t.learning.Unlock()
	if t.refusedAt == nil {
		t.refusedAt = map[string]time.Time{}
	}
	names, err := t.Store.Unidentified(ctx, client.WebURL())
	names = slices.DeleteFunc(names, func(name string) bool { return time.Since(t.refusedAt[name]) < askAgainAfter })
	if err != nil || len(names) == 0 {
		return err
	}
	unlisted, err := t.learnFromListing(ctx, client, names)
	if err != nil {
		return err
	}
	return t.learnOneByOne(ctx, client, unlisted)
}

// learnFromListing returns the names that GitHub does not list: those of renamed and of unreachable repositories.
func (t *Tracker) learnFromListing(
	ctx context.Context, client *github.Client, names []string,
) (unlisted []string, _ error) {
	reachable, _ := client.ReachableRepositories(ctx) // What a failed listing lacks is asked for by name.
	listed := map[string]store.Identity{}
	for _, repo := range reachable {
		listed[strings.ToLower(repo.FullName)] = store.Identity{
			Name: repo.FullName, GitHubURL: client.WebURL(), GitHubID: repo.ID,
		}
	}
	for _, name := range names {
		heard, ok := listed[strings.ToLower(name)]
		if !ok {
			unlisted = append(unlisted, name)
			continue
		}
		if err := t.noteRefusal(name, t.record(ctx, client, heard, name)); err != nil {
			return nil, err
		}
	}
	return unlisted, nil
}

func (t *Tracker) learnOneByOne(ctx context.Context, client *github.Client, names []string) error {
	slices.SortStableFunc(names, func(a, b string) int { return t.refusedAt[a].Compare(t.refusedAt[b]) })
	for _, name := range names[:min(len(names), maxAsked)] {
		heard, err := ask(ctx, client, name)
		if err == nil {
			err = t.record(ctx, client, heard, name)
		}
		if err := t.noteRefusal(name, err); err != nil {
			return err
		}
	}
	if len(names) > maxAsked && t.refusedAt[names[maxAsked]].IsZero() {
		return fault.Limited(time.Minute, "%d repositories have yet to learn their IDs", len(names)-maxAsked)
	}
	return nil
}

// noteRefusal remembers an error that is about that one repository, and returns any other.
func (t *Tracker) noteRefusal(name string, err error) error {
	if IsFinal(err) {
		t.refusedAt[name] = time.Now()
	} else if err != nil {
		return fmt.Errorf("learning the ID of %s: %w", name, err)
	}
	return nil
}
