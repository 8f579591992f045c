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

// Tag creates a tag at a revision.
func (r *Repo) Tag(name, revision string) error {
	_, err := r.bare.run("tag", "--", name, revision)
	return err
}

// eachOrBroken replies with the converted items, or with a 500 if a conversion fails.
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

// treeEntriesJSON describes the file or directory at a path. With a trailing slash, it describes the directory's
// entries.
func treeEntriesJSON(r *Repo, sha, name string) []object {
	lines, _ := r.bare.list("ls-tree", "-z", "--long", sha, "--", "./"+name)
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
		if entries := treeEntriesJSON(r, sha, name+"/"); len(entries) > 0 {
			return ok(entries)
		}
		return notFound
	}
	file := treeEntriesJSON(r, sha, name)[0]
	file["encoding"] = "base64"
	file["content"] = base64.StdEncoding.EncodeToString([]byte(content)) + "\n"
	if len(content) > largestContent {
		file["encoding"] = "none"
		file["content"] = ""
	}
	return ok(file)
}

// commits replies with a page of the commits that git rev-list selects.
func (c *call) commits(selection ...string) reply {
	shas, err := c.repo.bare.run(append([]string{"rev-list"}, selection...)...)
	if err != nil {
		return notFound
	}
	return eachOrBroken(pageOf(c, strings.Fields(shas)), func(sha string) (object, error) {
		return commitJSON(c.repo, sha)
	})
}

func listCommits(c *call) reply {
	var filters []string
	for _, name := range []string{"author", "since", "until"} {
		if c.query(name) != "" {
			filters = append(filters, "--"+name+"="+c.query(name))
		}
	}
	filters = append(filters, "--end-of-options", cmp.Or(c.query("sha"), "HEAD"), "--", cmp.Or(c.query("path"), "."))
	return c.commits(filters...)
}

// changedFilesJSON runs a git command that prints a diff, and describes the files in it.
func changedFilesJSON(r *Repo, command ...string) ([]object, error) {
	out, err := r.bare.run(append(command, "--no-renames", "--no-prefix")...)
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
		commit, err := commitJSON(c.repo, sha)
		if err != nil {
			return broken(err)
		}
		files, err := changedFilesJSON(c.repo, "show", "--format=", "--first-parent", sha)
		if err != nil {
			return broken(err)
		}
		commit["files"] = pageOf(c, files)
		return ok(commit)
	})
}

func commitLink(r *Repo, sha string) object {
	return object{"sha": sha, "url": r.apiURL("/commits/%s", sha)}
}

func listBranches(c *call) reply {
	r := c.repo
	return ok(each(pageOf(c, slices.Sorted(maps.Keys(r.tips))), func(name string) object {
		_, protected := r.protections[name]
		return object{"name": name, "commit": commitLink(r, r.tips[name]), "protected": protected}
	}))
}

func listTags(c *call) reply {
	names, err := c.repo.bare.run("tag", "--list")
	if err != nil {
		return broken(err)
	}
	return eachOrBroken(pageOf(c, strings.Fields(names)), func(name string) (object, error) {
		sha, err := c.repo.Head("refs/tags/" + name)
		return fill(object{"name": name, "node_id": name, "commit": commitLink(c.repo, sha)}, c.repo.URL,
			"zipball_url tarball_url"), err
	})
}

func listPullFiles(c *call) reply {
	files, err := changedFilesJSON(c.repo, "diff", c.issue.pull.baseSHA+"..."+c.issue.pull.headSHA)
	if err != nil {
		return broken(err)
	}
	return ok(pageOf(c, files))
}

func listPullCommits(c *call) reply {
	return c.commits("--reverse", c.issue.pull.baseSHA+".."+c.issue.pull.headSHA)
}
