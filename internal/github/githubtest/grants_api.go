package githubtest

import "net/http"

var needsSignIn = refuse(http.StatusForbidden,
	"You must authenticate with an access token authorized to a GitHub App in order to list installations")

// grantedIn returns the repositories of an installation to which the caller was given access.
func (c *call) grantedIn(in *installation) []*Repo {
	return filter(in.repos, func(r *Repo) bool { return r.permission(c.user.Login) != None })
}

func listOwnInstallations(c *call) reply {
	if c.through == nil {
		return needsSignIn
	}
	reached := filter(c.through.installations, func(in *installation) bool { return len(c.grantedIn(in)) > 0 })
	return counted(c, "installations", reached, (*installation).json)
}

func listGrantedRepos(c *call) reply {
	if c.through == nil {
		return needsSignIn
	}
	for _, in := range c.through.installations {
		if c.pathHasID("installation_id", in.id) {
			return counted(c, "repositories", c.grantedIn(in), c.repoJSON)
		}
	}
	return notFound
}

func checkCollaborator(c *call) reply {
	if c.repo.permission(c.PathValue("username")) == None {
		return notFound
	}
	return reply{status: http.StatusNoContent}
}

// effectivePermission is a person's granted permission, or Read for anybody else if the repository is public.
func (r *Repo) effectivePermission(login string) Permission {
	if r.config.Public {
		return max(r.permission(login), Read)
	}
	return r.permission(login)
}
