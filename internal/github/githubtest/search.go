package githubtest

import (
	"maps"
	"slices"
	"strings"
)

// searchQuery is the part of GitHub's syntax that the stand-in knows: words, repo: and is:.
type searchQuery struct {
	words, is []string
	// repos are the repositories that the query names, or else all that the user can read.
	repos []*Repo
}

func (c *call) searchQuery() (q searchQuery) {
	var named []string
	for term := range strings.FieldsSeq(strings.ToLower(c.query("q"))) {
		switch qualifier, value, _ := strings.Cut(term, ":"); qualifier {
		case "repo":
			named = append(named, value)
		case "is":
			q.is = append(q.is, value)
		default:
			q.words = append(q.words, strings.Trim(term, `"`))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.server.repos)) {
		if r := c.server.repos[name]; c.accessTo(r) >= Read && (named == nil || slices.Contains(named, name)) {
			q.repos = append(q.repos, r)
		}
	}
	return q
}

func (q searchQuery) finds(text string) bool {
	return !slices.ContainsFunc(q.words,
		func(word string) bool { return !strings.Contains(strings.ToLower(text), word) })
}

func (c *call) found(items []object) reply {
	return ok(object{
		"total_count": len(items), "incomplete_results": false, "search_type": "lexical",
		"items": each(pageOf(c, items), func(item object) object { return fill(item, 1, "score") }),
	})
}

func searchCode(c *call) reply {
	var items []object
	q := c.searchQuery()
	for _, r := range q.repos {
		names, _ := r.Files("HEAD") // An empty repository has none.
		for _, name := range names {
			if content, err := r.File("HEAD", name); err == nil && q.finds(content) {
				items = append(items, fill(treeEntriesJSON(r, "HEAD", name)[0], r.json(), "repository"))
			}
		}
	}
	return c.found(items)
}

func searchIssues(c *call) reply {
	var items []object
	q := c.searchQuery()
	for _, r := range q.repos {
		for _, i := range r.issues {
			kind := "issue"
			if i.pull != nil {
				kind = "pr"
			}
			if q.finds(i.title+"\n"+i.body) &&
				!slices.ContainsFunc(q.is, func(is string) bool { return is != kind && is != i.state() }) {
				items = append(items, fill(i.json(), i.body, "body")) // In search results the body is never null.
			}
		}
	}
	return c.found(items)
}
