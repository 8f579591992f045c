package web_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/thread"
)

func TestLineCommentsStayPrivateDraftsUntilTheyGoAsOneMessage(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		m := newTeamOn(t, backend.Database)
		bob := m.guest("Bob", "write")
		p := m.propose(m.site, plainRepoName, map[string]string{"README.md": "Bye\n", "a.txt": "one\ntwo\n"})
		files := "/tasks/" + p.ID + "/files"
		version := bob.find(`name="version" value="(\w+)"`, bob.page(files))
		draft := func(line, body string) reply {
			return bob.post("/tasks/"+p.ID+"/comments",
				url.Values{"version": {version}, "path": {"a.txt"}, "line": {line}, "body": {body}})
		}
		assert.Equal(t, 422, bob.call("POST", p.api()+"/send-comments", "").status)
		assert.Equal(t, 422, draft("3", "No such line").status)
		assert.Equal(t, 422, draft("1", " ").status)
		draft("2", "Replaced\x00")
		assert.Contains(t, draft("2", "Say <b>2</b>.<!-- unclosed").body, "Say &lt;b&gt;2")
		draft("1", "Withdrawn")
		doomed := decode[struct{ Comments []struct{ ID string } }](t, bob.page(p.api()+"/comments")).Comments[0].ID
		assert.NotContains(t, bob.call("DELETE", p.api()+"/comments/"+doomed, "").body, "Withdrawn")
		got := bob.call("POST", p.api()+"/comments",
			`{"path": "README.md", "line": 1, "side": "LEFT", "body": "Keep this."}`)
		require.Equal(t, http.StatusCreated, got.status, got.body)
		assert.Equal(t, 2, strings.Count(bob.page(files), `class="comment draft"`))
		assert.NotContains(t, m.page(files), "Keep this")

		p.deliver(map[string]string{"a.txt": "one\nthree\n"})
		assert.Equal(t, http.StatusConflict, draft("2", "On a stale page").status)
		assert.Contains(t, bob.page(files), ">outdated<")
		refused := bob.postFiles("/tasks/"+p.ID+"/send-comments", url.Values{"prompt": {"long long"}},
			"bomb.gif", bombGIF)
		assert.Equal(t, 422, refused.status)
		assert.Contains(t, refused.body, "long long")
		assert.Zero(t, p.reload().ReviewedAt)

		assert.Equal(t, 200, bob.call("POST", p.api()+"/send-comments", `{"prompt": "Nearly."}`).status)
		assert.Equal(t, []task.Message{
			{
				Author: "Bob",
				Text: "Nearly." +
					"\n\n---\n\nThread 1, on `README.md`, removed line 1:\n\n```text\nHello\n```\n\nKeep this." +
					"\n\n---\n\nThread 2, on `a.txt`, line 2:\n\n```text\ntwo\n```\n\nSay <b>2</b>.<!-- unclosed" +
					"\n\n---\n\n" + thread.ReplyRequest,
			},
		},
			p.reload().Inbox)
		assert.Equal(t, task.Queued, p.Phase)
		assert.NotZero(t, p.ReviewedAt)
		assert.JSONEq(t, `{"comments": []}`, bob.page(p.api()+"/comments"))
	})
}

func TestChangesSinceEachPersonsLastReviewAndBetweenCommits(t *testing.T) {
	m := newTeam(t)
	ada := m.guest("Ada", "write")
	bob := m.guest("Bob", "write")
	p := m.propose(m.site, plainRepoName, map[string]string{"first.txt": "1\n", "both.txt": "ours\n"})
	first := p.HeadSHA
	files := "/tasks/" + p.ID + "/files"
	changed := func(by *site, query string) (names []string) {
		page := by.page(files + query)
		for _, match := range regexp.MustCompile(`data-file="([^"]+)"`).FindAllStringSubmatch(page, -1) {
			names = append(names, match[1])
		}
		return names
	}
	const sinceReview = "?since=last-review"
	assert.Equal(t, []string{"both.txt", "first.txt"}, changed(ada, sinceReview), "without a review, all is new")
	assert.NotContains(t, ada.page(files), "Since my review")
	require.Equal(t, 200, ada.call("POST", p.api()+"/approve", `{"commit": "`+first+`"}`).status)
	assert.Contains(t, ada.page(files+sinceReview), "Nothing has changed since your last review")

	second := p.deliver(map[string]string{"second.txt": "2\n"}).HeadSHA
	assert.Equal(t, []string{"second.txt"}, changed(ada, sinceReview))
	p.deliver(map[string]string{"third.txt": "3\n"})
	assert.Equal(t, []string{"second.txt", "third.txt"}, changed(ada, sinceReview), "looking is no review")

	// Bob reviews on a page that he loaded before the third commit. Then the base is merged in, and its version of a
	// conflicting file is taken.
	theirs := map[string]string{"theirs.txt": "theirs\n", "both.txt": "theirs\n"}
	base := m.push("main", theirs)
	p.apply(task.ConflictChanged{Conflicted: true})
	bob.post("/tasks/"+p.ID+"/send-comments", url.Values{"prompt": {"Resolve the conflicts"}, "commit": {second}})
	p.apply(task.Started{Rules: p.Rules}, task.Prepared{BaseRef: "main", BaseSHA: p.BaseSHA},
		task.BaseMerged{Commit: base}, task.HandedOver{})
	assert.False(t, p.deliver(theirs).Conflicted)
	assert.Equal(t, []string{"both.txt", "third.txt"}, changed(bob, sinceReview))

	assert.Equal(t, []string{"second.txt"}, changed(bob, "?since="+first+"&until="+task.Short(second)))
	assert.Equal(t, []string{"both.txt", "first.txt"}, changed(bob, "?until="+first))
	assert.Contains(t, bob.page("/tasks/"+p.ID+"/commits"), "since="+first+"&amp;until="+second)
	assert.Len(t, decode[struct{ Commits []any }](t, bob.page(p.api()+"/commits")).Commits, 4)
	assert.NotContains(t, bob.page(p.api()+"/diff"+sinceReview), "second.txt")
	for _, other := range []string{base, "--output=x", first[:2]} {
		assert.Equal(t, 422, bob.call("GET", p.api()+"/diff?since="+other, "").status, other)
	}
}

func TestTheFilesPageListsEveryFileAndLoadsEachOnce(t *testing.T) {
	const hostile = `"><script>alert(1)</script>`
	s := newSite(t)
	w := s.startWork("")
	patch := addedFile("<script>/<script>.js", "// \u202e"+hostile, "let a = '\u200b"+hostile+"'")
	for i := range 250 {
		patch += addedFile(fmt.Sprintf("src/deep/file%d", i), "small")
	}
	w.change(store.Diff{Patch: []byte(patch)})

	all := s.page("/tasks/" + w.ID + "/files")
	assert.Equal(t, 251, strings.Count(all, "data-index="))
	assert.Contains(t, all, "<summary>src/deep</summary>")
	assert.Contains(t, all,
		`<span class="code-comment">// `+
			`<mark class="hidden-character" title="A hidden character">U+202E</mark>&#34;&gt;&lt;script`)
	assert.NotRegexp(t, "<script>|\u202e|\u200b", all)
	parts := regexp.MustCompile(`data-part="([^"]+)"`).FindAllStringSubmatch(all, -1)
	require.Len(t, parts, 2)
	for _, part := range parts {
		all += s.page(html.UnescapeString(part[1]))
	}
	assert.Equal(t, 250, strings.Count(all, "<td>small</td>"))

	w.change(store.Diff{Patch: []byte(patch + addedFile("new", "new"))})
	assert.Contains(t, s.page(html.UnescapeString(parts[0][1])), "The files have changed")
}
