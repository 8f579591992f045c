package githubtest

import (
	"maps"
	"net/url"
	"slices"
	"strings"
)

func getRepo(c *call) reply { return ok(c.repoJSON(c.repo)) }

func listOwnRepos(c *call) reply {
	if c.token != nil {
		return notForIntegrations
	}
	return ok(each(pageOf(c, c.reachable()), c.repoJSON))
}

func listInstalledRepos(c *call) reply {
	if c.token == nil {
		return forbidden
	}
	return counted(c, "repositories", c.reachable(), c.repoJSON)
}

func (c *call) reachable() []*Repo {
	repos := slices.SortedFunc(maps.Values(c.server.repos),
		func(a, b *Repo) int { return strings.Compare(a.Name, b.Name) })
	return filter(slices.Compact(repos), func(r *Repo) bool {
		return r.permission(c.user.Login) != None || (c.token != nil && c.token.covers(r))
	})
}

func (c *call) repoJSON(r *Repo) object {
	repo := r.json()
	held := r.permission(c.user.Login) // An App's bot has no permission here, whatever its token allows.
	repo["permissions"] = object{"pull": held >= Read, "push": held >= Write, "admin": held >= Admin}
	return repo
}

func (r *Repo) json() object {
	_, name, _ := strings.Cut(r.Name, "/")
	repo := identified(r.id, object{
		"name": name, "full_name": r.Name, "owner": r.server.userJSON(r.owner.Login), "private": !r.config.Public,
		"default_branch": r.config.DefaultBranch, "has_issues": !r.config.IssuesDisabled, "archived": r.config.Archived,
		// The list is deliberate: go-github v62 cannot decode it.
		"custom_properties": object{"tier": "internal", "teams": []string{"platform", "tools"}},
	})
	repo["topics"] = append([]string{}, r.config.Topics...)
	fill(repo, true, "allow_squash_merge allow_rebase_merge")
	repo["delete_branch_on_merge"] = r.config.DeletesMergedBranches
	repo["allow_merge_commit"] = !r.config.NoMergeCommits
	fill(repo, r.URL, "html_url svn_url")
	fill(repo, r.URL+".git", "clone_url git_url ssh_url")
	fill(repo, r.created, "created_at updated_at pushed_at")
	fill(repo, nil, "description homepage language license mirror_url")
	fill(repo, false, "fork disabled has_discussions has_downloads has_pages has_projects has_wiki")
	fill(repo, 0, "forks forks_count network_count size stargazers_count subscribers_count watchers watchers_count")
	fill(repo, len(filter(r.issues, (*issue).open)), "open_issues open_issues_count")
	return withLinks(repo, r.apiURL(""),
		`archive assignees blobs branches collaborators comments commits compare contents contributors deployments
		downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
		languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags
		teams trees`)
}

func commitJSON(r *Repo, sha string) (object, error) {
	out, err := r.bare.run("show", "--no-patch", "--format=%T %P%n%an%n%ae%n%aI%n%B", sha)
	if err != nil {
		return nil, err
	}
	lines := strings.SplitN(out+"\n", "\n", 5)
	ids := lines[0]
	message := strings.TrimSpace(lines[4])
	author := object{"name": lines[1], "email": lines[2], "date": lines[3]}
	links := each(strings.Fields(ids),
		func(id string) object { return object{"sha": id, "url": r.apiURL("/git/objects/%s", id)} })
	self := r.apiURL("/commits/%s", sha)
	return withLinks(object{
		"sha":       sha,
		"node_id":   sha,
		"html_url":  r.URL,
		"author":    object{},
		"committer": object{},
		"parents":   links[1:],
		"commit": object{
			"message":       message,
			"tree":          links[0],
			"url":           self,
			"author":        author,
			"committer":     author,
			"comment_count": 0,
		},
	}, self, "comments"), nil
}

type label struct {
	repo        *Repo
	id          int64
	name, color string
}

func (r *Repo) findLabel(name string) (label, bool) {
	at := slices.IndexFunc(r.labels, func(l label) bool { return strings.EqualFold(l.name, name) })
	if at < 0 {
		return label{}, false
	}
	return r.labels[at], true
}

func (r *Repo) addLabel(name, color string) label {
	added := label{r, r.server.nextID(), name, color}
	r.labels = append(r.labels, added)
	return added
}

// Labels returns the names of the repository's labels.
func (r *Repo) Labels() []string {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	return labelNames(r.labels)
}

func labelNames(labels []label) []string { return each(labels, func(l label) string { return l.name }) }

func (l label) json() object {
	return identified(l.id, object{
		"name": l.name, "color": l.color, "description": "", "default": false, "archived_at": nil, "archived_by": nil,
		"url": l.repo.apiURL("/labels/%s", url.PathEscape(l.name)),
	})
}

func getLabel(c *call) reply {
	if found, exists := c.repo.findLabel(c.PathValue("name")); exists {
		return ok(found.json())
	}
	return notFound
}

func createLabel(c *call) reply {
	if c.input.Name == "" {
		return badField("Label", "name", "missing_field")
	}
	if _, exists := c.repo.findLabel(c.input.Name); exists {
		return badField("Label", "name", "already_exists")
	}
	return created(c.repo.addLabel(c.input.Name, c.input.Color).json())
}

func listIssueLabels(c *call) reply { return ok(each(pageOf(c, c.issue.labels), label.json)) }

func addIssueLabels(c *call) reply {
	c.issue.setLabels(c.user, append(labelNames(c.issue.labels), c.input.Labels...))
	return listIssueLabels(c)
}

func removeIssueLabel(c *call) reply {
	staying := filter(labelNames(c.issue.labels),
		func(name string) bool { return !strings.EqualFold(name, c.PathValue("name")) })
	if len(staying) == len(c.issue.labels) {
		return notFound
	}
	c.issue.setLabels(c.user, staying)
	return listIssueLabels(c)
}
