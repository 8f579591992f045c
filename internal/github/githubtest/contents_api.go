package githubtest

import (
	"cmp"
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// largestContent is the size above which GitHub describes a file without its content.
const largestContent = 1 << 20

// Tag names a revision.
func (r *Repo) Tag(name, revision string) error {
	_, err := r.git("tag", "--", name, revision)
	return err
}

// eachOrBroken is each for a conversion that asks git.
func eachOrBroken[T any](items []T, convert func(T) (object, error)) reply {
	converted := make([]object, len(items))
	for i, item := range items {
		var err error
		converted[i], err = convert(item)
		if err != nil {
			return broken(err)
		}
	}
	return ok(converted)
}

// entries describes what ls-tree lists for a path: the thing itself, or with a trailing slash what it holds.
func (r *Repo) entries(sha, name string) []object {
	lines, _ := r.gitList("ls-tree", "-z", "--long", sha, "--", "./"+name)
	return each(lines, func(line string) object {
		about, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(about)
		size, _ := strconv.Atoi(fields[3])
		self := r.apiURL("/git/objects/%s", fields[2])
		return withLinks(object{
			"type":   map[string]string{"blob": "file", "tree": "dir", "commit": "submodule"}[fields[1]],
			"name":   path.Base(name),
			"path":   name,
			"sha":    fields[2],
			"size":   size,
			"_links": fill(object{}, self, "self git html"),
		}, self, "git html download")
	})
}

func getContents(c *call) reply {
	r := c.repo
	name := strings.Trim(c.PathValue("path"), "/")
	sha, err := r.Head(cmp.Or(c.query("ref"), "HEAD"))
	if err != nil {
		return notFound
	}
	content, err := r.File(sha, name)
	if err != nil {
		if entries := r.entries(sha, name+"/"); len(entries) > 0 {
			return ok(entries)
		}
		return notFound
	}
	file := r.entries(sha, name)[0]
	file["encoding"] = "base64"
	file["content"] = base64.StdEncoding.EncodeToString([]byte(content)) + "\n"
	if len(content) > largestContent {
		file["encoding"] = "none"
		file["content"] = ""
	}
	return ok(file)
}

// commits answers with a page of what rev-list selects.
func (c *call) commits(selection ...string) reply {
	shas, err := c.repo.git(append([]string{"rev-list"}, selection...)...)
	if err != nil {
		return notFound
	}
	return eachOrBroken(pageOf(c, strings.Fields(shas)), c.repo.commitJSON)
}

func listCommits(c *call) reply {
	var filters []string
	for _, name := range []string{"author", "since", "until"} {
		if c.query(name) != "" {
			filters = append(filters, "--"+name+"="+c.query(name))
		}
	}
	return c.commits(
		append(filters, "--end-of-options", cmp.Or(c.query("sha"), "HEAD"), "--", cmp.Or(c.query("path"), "."))...,
	)
}

// changes describes the files in the output of a git command that prints a diff.
func (r *Repo) changes(command ...string) ([]object, error) {
	out, err := r.git(append(command, "--no-renames", "--no-prefix")...)
	return each(strings.Split("\n"+out, "\ndiff --git ")[1:], func(diff string) object {
		names, _, _ := strings.Cut(diff, "\n")
		header, hunks, isText := strings.Cut(diff, "\n@@")
		added := strings.Count(hunks, "\n+")
		removed := strings.Count(hunks, "\n-")
		file := object{
			"filename": names[:len(names)/2], "status": "modified", "sha": nil,
			"additions": added, "deletions": removed, "changes": added + removed,
		}
		if strings.Contains(header, "\nnew file") {
			file["status"] = "added"
		} else if strings.Contains(header, "\ndeleted file") {
			file["status"] = "removed"
		}
		if isText {
			file["patch"] = "@@" + hunks
		}
		return fill(file, r.URL, "blob_url raw_url contents_url")
	}), err
}

func getCommit(c *call) reply {
	return c.atCommit("ref", func(sha string) reply {
		commit, inCommit := c.repo.commitJSON(sha)
		files, inFiles := c.repo.changes("show", "--format=", "--first-parent", sha)
		if err := cmp.Or(inCommit, inFiles); err != nil {
			return broken(err)
		}
		commit["files"] = pageOf(c, files)
		return ok(commit)
	})
}

func (r *Repo) commitLink(sha string) object {
	return object{"sha": sha, "url": r.apiURL("/commits/%s", sha)}
}

func listBranches(c *call) reply {
	r := c.repo
	return ok(each(pageOf(c, slices.Sorted(maps.Keys(r.tips))), func(name string) object {
		_, protected := r.protections[name]
		return object{"name": name, "commit": r.commitLink(r.tips[name]), "protected": protected}
	}))
}

func listTags(c *call) reply {
	names, err := c.repo.git("tag", "--list")
	if err != nil {
		return broken(err)
	}
	return eachOrBroken(pageOf(c, strings.Fields(names)), func(name string) (object, error) {
		sha, err := c.repo.Head("refs/tags/" + name)
		return fill(object{"name": name, "node_id": name, "commit": c.repo.commitLink(sha)}, c.repo.URL,
			"zipball_url tarball_url"), err
	})
}

func listPullFiles(c *call) reply {
	files, err := c.repo.changes("diff", c.issue.pull.baseSHA+"..."+c.issue.pull.headSHA)
	if err != nil {
		return broken(err)
	}
	return ok(pageOf(c, files))
}

func listPullCommits(c *call) reply {
	return c.commits("--reverse", c.issue.pull.baseSHA+".."+c.issue.pull.headSHA)
}
