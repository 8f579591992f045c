package githubtest

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ID returns the repository's ID, which no rename changes.
func (r *Repo) ID() int64 { return r.id }

// CurrentName returns owner/name. Unlike the field Name, it may be read while another goroutine calls Rename.
func (r *Repo) CurrentName() string {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	return r.Name
}

// Rename gives the repository another owner/name, and sends the repository webhook. Until another repository takes the
// old name, the API redirects from it and git answers to it. Another owner makes it a transfer, which keeps people's
// access but removes the repository from the old owner's installations.
func (r *Repo) Rename(name string) error {
	r.server.mu.Lock()
	defer r.server.unlock()
	return r.rename(name)
}

func (r *Repo) rename(name string) error {
	s := r.server
	owner, short, _ := strings.Cut(name, "/")
	if holder := s.repos[strings.ToLower(name)]; owner == "" || short == "" || holder != nil && holder != r {
		return fmt.Errorf("the repository name %q is taken, or is not owner/name", name)
	}
	former := r.Name
	formerOwner := r.owner
	delete(s.repos, strings.ToLower(former))
	s.formerNames[strings.ToLower(former)] = r
	s.repos[strings.ToLower(name)] = r
	r.Name = name
	r.URL = s.URL + "/" + name
	r.owner = s.account(owner)
	for _, token := range s.tokens { // A token is for a repository, not for its name.
		if at := slices.Index(token.Repos, former); at >= 0 {
			token.Repos = slices.Clone(token.Repos)
			token.Repos[at] = name
		}
	}
	if r.owner == formerOwner {
		_, from, _ := strings.Cut(former, "/")
		changes := object{"repository": object{"name": object{"from": from}}}
		r.emit(r.owner, "repository", object{"action": "renamed", "changes": changes})
		return nil
	}
	r.grant(owner, Admin)
	r.leaveInstallations()
	changes := object{"owner": object{"from": object{"user": s.userJSON(formerOwner.Login)}}}
	r.emit(formerOwner, "repository", object{"action": "transferred", "changes": changes})
	return nil
}

// Delete removes the repository. Its names, old and new, are free again.
func (r *Repo) Delete() {
	r.server.mu.Lock()
	defer r.server.unlock()
	r.emit(r.owner, "repository", object{"action": "deleted"})
	r.leaveInstallations()
	delete(r.server.repos, strings.ToLower(r.Name))
	for name, other := range r.server.formerNames {
		if other == r {
			delete(r.server.formerNames, name)
		}
	}
}

func (r *Repo) leaveInstallations() {
	for _, app := range r.server.apps {
		if in := app.installationOn(r); in != nil {
			in.repos = filter(in.repos, func(other *Repo) bool { return other != r })
		}
	}
}

// editRepo supports only a change of name, and of delete_branch_on_merge.
func editRepo(c *call) reply {
	if deletes := c.input.DeleteBranchOnMerge; deletes != nil {
		c.repo.config.DeletesMergedBranches = *deletes
	}
	if c.input.Name != "" && c.repo.rename(c.repo.owner.Login+"/"+c.input.Name) != nil {
		return badField("Repository", "name", "already_exists")
	}
	return getRepo(c)
}

var (
	pathByName = regexp.MustCompile(`^` + apiPrefix + `/repos/([^/]+/[^/]+)(.*)$`)
	pathByID   = regexp.MustCompile(`^` + apiPrefix + `/repositories/(\d+)(.*)$`)
)

// redirectFromFormerName sends a request for a repository's former name to the same path below its ID.
func (c *call) redirectFromFormerName() (redirect reply, redirected bool) {
	parts := pathByName.FindStringSubmatch(c.URL.EscapedPath())
	if parts == nil {
		return reply{}, false
	}
	r := c.server.repo(parts[1])
	if r == nil || strings.EqualFold(r.Name, parts[1]) || c.app == nil && c.accessTo(r) == None {
		return reply{}, false
	}
	target := fmt.Sprintf("%s%s/repositories/%d%s", c.server.URL, apiPrefix, r.id, parts[2])
	if c.URL.RawQuery != "" {
		target += "?" + c.URL.RawQuery
	}
	c.header.Set("Location", target)
	status := http.StatusTemporaryRedirect // It makes a client repeat the method and the body.
	if c.Method == http.MethodGet {
		status = http.StatusMovedPermanently
	}
	return reply{status, object{"message": "Moved Permanently", "url": target}}, true
}

// resolveID rewrites a path below a repository's ID to the same path below its name.
func (c *call) resolveID() {
	parts := pathByID.FindStringSubmatch(c.URL.EscapedPath())
	if parts == nil {
		return
	}
	for _, r := range c.server.repos {
		if strconv.FormatInt(r.id, 10) == parts[1] {
			c.Request = c.Clone(c.Context())
			c.URL.RawPath = apiPrefix + "/repos/" + r.Name + parts[2]
			c.URL.Path, _ = url.PathUnescape(c.URL.RawPath) // It was escaped by EscapedPath.
		}
	}
}
