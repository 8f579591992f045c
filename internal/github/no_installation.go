package github

import (
	gh "github.com/google/go-github/v62/github"

	"github.com/handoff/handoff/internal/fault"
)

// lookup is what GitHub last said about the App on a repository. It explains why no installation counts there.
type lookup struct {
	// owner is the account that has the App installed there and not suspended, whether or not it is allowed.
	owner string
	// moved means that the repository was renamed or transferred.
	moved bool
}

func lookupOf(resp *gh.Response, found installation) lookup {
	l := lookup{moved: resp != nil && resp.Request != nil && repositoryByID.MatchString(resp.Request.URL.Path)}
	if found.SuspendedAt == nil {
		l.owner = found.Account.Login
	}
	return l
}

func (r repoClient) lastLookup() lookup {
	cached := r.lockAppAccess()
	defer cached.mu.Unlock()
	return cached.lookup
}

// FixUnlistedOwner is the advice for an installation whose owner is not allowed.
func FixUnlistedOwner(owner string) string {
	return "An admin of Handoff can add " + owner + " under Allowed owners in Settings."
}

// whyNoInstallation returns the fault for a repository in which the App cannot act. It wraps ErrNotInstalled.
func (r repoClient) whyNoInstallation() error {
	last := r.lastLookup()
	explain := func(fix, problem string) error {
		return fault.Permanent(fix, "%w", redacted{problem, ErrNotInstalled})
	}
	switch {
	case last.owner != "" && last.moved:
		return explain(FixUnlistedOwner(last.owner),
			r.String()+" has moved on GitHub, and "+last.owner+" is not an allowed owner")
	case last.owner != "":
		return explain(FixUnlistedOwner(last.owner),
			"Handoff ignores the GitHub App on "+r.String()+", because "+last.owner+" is not an allowed owner")
	case last.moved:
		return explain("Install it there at "+r.InstallURL()+", and Handoff follows the repository. "+
			"A new owner must also be under Allowed owners in Settings, and the App must be public.",
			r.String()+" has moved on GitHub, and the GitHub App is not installed where it is now")
	}
	return fault.Permanent("Install it there, or lift its suspension, at "+r.InstallURL()+
		". If the repository was transferred, install it for the new owner.", "%w on %s", ErrNotInstalled, r)
}
