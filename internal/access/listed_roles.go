package access

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/handoff/handoff/internal/store"
)

// A node makes at most this many lookups for all people's lists together, which is a quarter of GitHub's secondary
// rate limit.
const (
	listLookupBurst      = 60
	listLookupsPerSecond = 3
)

// Doubt says why what a person sees may not match their access on GitHub.
type Doubt string

// The doubts. They are also the values of the API's header.
const (
	NoDoubt Doubt = ""
	// Unreachable means that GitHub did not answer, so the person has the access that they last had.
	Unreachable Doubt = "unreachable"
	// Incomplete means that the person's lists leave out repositories that Handoff has yet to ask about.
	Incomplete Doubt = "incomplete"
)

// doubts remembers, for a few seconds, each person's latest doubt. Its zero value is ready.
type doubts struct{ byAccount sync.Map }

type recentDoubt struct {
	doubt Doubt
	at    time.Time
}

func (d *doubts) note(user store.User, doubt Doubt) {
	d.byAccount.Store(accountOf(user), recentDoubt{doubt, time.Now()})
}

// DoubtAbout returns the doubt that a check of the person's access has just met, if any.
func (c *Checker) DoubtAbout(user store.User) Doubt {
	stored, _ := c.doubts.byAccount.Load(accountOf(user))
	if recent, ok := stored.(recentDoubt); ok && time.Since(recent.at) < failureLife {
		return recent.doubt
	}
	return NoDoubt
}

// rolesOnGitHub returns a person's roles by the repository's name in lower case. It includes those that their listing
// has beyond repos. It returns ErrUnreachable rather than leave out a repository because of an outage.
func (c *Checker) rolesOnGitHub(
	ctx context.Context, user store.User, repos []store.Repository,
) (map[string]store.Role, error) {
	roles := map[string]store.Role{}
	if user.GitHubID == 0 {
		return roles, nil
	}
	var newest time.Time
	for _, repo := range repos {
		if repo.EnabledAt.After(newest) {
			newest = repo.EnabledAt
		}
	}
	listed := c.listingOf(ctx, user, newest)
	if listed.err != nil {
		c.doubts.note(user, Unreachable)
		if !listed.kept() {
			return nil, ErrUnreachable
		}
	}
	var unlisted []string
	for _, repo := range repos {
		if !listed.value.covers(repo.Name) {
			unlisted = append(unlisted, strings.ToLower(repo.Name))
		}
	}
	maps.Copy(roles, listed.value.roles)
	for repo, role := range c.lookUpSome(ctx, user, unlisted) {
		switch {
		case role.err != nil && !role.kept():
			return nil, ErrUnreachable
		case role.err != nil:
			c.doubts.note(user, Unreachable)
		case !role.kept():
			c.doubts.note(user, Incomplete)
			continue
		}
		roles[repo] = role.value
	}
	return roles, nil
}

// lookUpSome returns what is known of a person's role in each repository. It first renews as many expired answers as
// the node's allowance has room for. An expired answer that gives a role counts only while GitHub fails, because the
// role may have been revoked. So those are renewed first, and then the oldest.
func (c *Checker) lookUpSome(ctx context.Context, user store.User, repos []string) map[string]answer[store.Role] {
	c.allowanceOnce.Do(func() { c.allowance = rate.NewLimiter(listLookupsPerSecond, listLookupBurst) })
	known := map[string]answer[store.Role]{}
	for _, repo := range repos {
		known[repo] = c.lookups.peek(lookupKeyOf(user, repo))
	}
	repos = slices.DeleteFunc(slices.Clone(repos), func(repo string) bool {
		return time.Since(known[repo].at) < c.life()
	})
	slices.SortStableFunc(repos, func(a, b string) int {
		return cmp.Or(cmp.Compare(known[b].value, known[a].value), known[a].at.Compare(known[b].at))
	})
	due := 0
	for due < len(repos) && c.mayLookUp(ctx, user, repos[due]) {
		due++
	}
	for _, repo := range repos[due:] {
		if known[repo].value != store.NoRole && known[repo].err == nil {
			known[repo] = answer[store.Role]{}
		}
	}
	renewed := make([]answer[store.Role], due)
	var lookups errgroup.Group
	lookups.SetLimit(ParallelLookups)
	for i := range due {
		lookups.Go(func() error {
			renewed[i] = c.lookUp(ctx, user, repos[i])
			return nil
		})
	}
	_ = lookups.Wait() // Each answer has its own error.
	for i, role := range renewed {
		known[repos[i]] = role
	}
	return known
}

// mayLookUp spends from the node's allowance. Lists also leave half of the primary rate limit to tasks.
func (c *Checker) mayLookUp(ctx context.Context, user store.User, repo string) bool {
	if !c.allowance.Allow() {
		return false
	}
	client, _ := c.clientFor(ctx, user) // The lookup reports a failure.
	if client == nil {
		return true
	}
	remaining, limit, _, known := client.RateBudget(repo)
	return !known || remaining > limit/2
}
