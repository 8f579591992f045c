package web_test

import (
	"encoding/json"
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func addedFile(path string, lines ...string) string {
	return fmt.Sprintf(
		"diff --git a/%[1]s b/%[1]s\nnew file mode 100644\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1,%d @@\n+%s\n", path,
		len(lines), strings.Join(lines, "\n+"),
	)
}

// loads returns the addresses that the page's buttons would fetch.
func loads(page string) (paths []string) {
	for _, match := range regexp.MustCompile(`data-load="([^"]+)"`).FindAllStringSubmatch(page, -1) {
		paths = append(paths, html.UnescapeString(match[1]))
	}
	return paths
}

func TestHostileTextStaysText(t *testing.T) {
	const hostile = `"></textarea><script>alert(1)</script>`
	s := newSite(t)
	w := s.startWork(hostile)
	arguments, err := json.Marshal(map[string]string{"command": hostile, hostile: hostile})
	require.NoError(t, err)
	w.record(
		event.AssistantMessage{Content: "<div>\n" + hostile + "\n</div>"},
		event.ToolStart{ToolCallID: hostile, ToolName: hostile, Arguments: arguments},
		event.ToolComplete{ToolCallID: hostile, Result: &event.ToolResult{Content: "\x1b[31mred\x1b[0m " + hostile}},
		event.SessionWarning{Message: hostile},
	)
	w.change(store.Diff{Patch: []byte(addedFile("<script>", hostile, "admin\u202e"+hostile))})
	w.failCheck(hostile, hostile)

	for _, path := range []string{"/", "/tasks/" + w.ID, "/tasks/new?from=" + w.ID} {
		page := s.page(path)
		assert.NotContains(t, page, "<script>", path)
		assert.Contains(t, page, "&lt;script&gt;alert(1)", path)
	}
	page := s.page("/tasks/" + w.ID)
	assert.Contains(t, page, "\nred &#34;")
	assert.Contains(t, page, ">U+202E</mark>")
	assert.NotContains(t, page, "\u202e")
}

func TestMarkdownLinksAreSafeAndLoadNothing(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	cases := map[string]string{
		"**bold** <b>tag</b>": "<p><strong>bold</strong> &lt;b&gt;tag&lt;/b&gt;</p>",
		"[docs](https://example.com/?a=1&b=2)": `<p><a href="https://example.com/?a=1&amp;b=2" ` +
			`rel="nofollow noreferrer">docs</a></p>`,
		"![chart](https://example.com/c.png)": `<p><a href="https://example.com/c.png" ` +
			`rel="nofollow noreferrer">Image: chart</a></p>`,
		"[one](javascript:alert(1))":          "<p>one</p>",
		"[two](&#106;avascript://x/%0Aalert)": "<p>two</p>",
		"[three](/logout)":                    "<p>three</p>",
		"<data:text/html,four>":               "<p>data:text/html,four</p>",
		"| five |\n|--:|":                     `<th align="right">five</th>`,
	}
	for markdown := range cases {
		w.record(event.AssistantMessage{Content: markdown})
	}
	page := s.page("/tasks/" + w.ID)
	for _, rendered := range cases {
		assert.Contains(t, page, rendered)
	}
}

func TestDiffShowsNumbersRenamesBinariesAndTruncation(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	w.change(store.Diff{Truncated: true, Patch: []byte(`diff --git a/old.go b/new.go
similarity index 90%
rename from old.go
rename to new.go
--- a/old.go
+++ b/new.go
@@ -7,2 +9,2 @@
 same
-before
+after
\ No newline at end of file
diff --git a/font.ttf b/font.ttf
index 1111111..2222222 100644
Binary files a/font.ttf and b/font.ttf differ
diff --git a/run b/run
old mode 100644
new mode 100755
`)})
	page := s.page("/tasks/" + w.ID)
	for _, shown := range []string{
		"3 files", "old.go → new.go", "No newline at end of file", "A binary or very large file", ">executable<",
		"too large to show in full",
		"<td>7</td><td>9</td><td></td><td>same</td>",
		"<td>8</td><td></td><td>−</td><td>before</td>",
		`<td></td><td>10</td><td>&#43;</td><td>after<span class="no-newline">`,
	} {
		assert.Contains(t, page, shown)
	}
}

func TestALargeDiffComesInPartsThatAddUp(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	patch := addedFile("a+b&c#d.txt", strings.Fields(strings.Repeat("generated ", 600))...)
	for i := range 250 {
		patch += addedFile(fmt.Sprint("file", i), "small")
	}
	w.change(store.Diff{Patch: []byte(patch)})

	all := s.page("/tasks/" + w.ID)
	assert.Equal(t, 99, strings.Count(all, "<td>small</td>"))
	assert.NotContains(t, all, "generated")
	for pending := loads(all); len(pending) > 0; {
		part := s.page(pending[0])
		all = all + part
		pending = append(pending[1:], loads(part)...)
	}
	assert.Equal(t, 250, strings.Count(all, "<td>small</td>"))
	assert.Equal(t, 600, strings.Count(all, "<td>generated</td>"))
}

func TestALongLogOpensAtItsEndAndPagesBackWithNoGapOrRepeat(t *testing.T) {
	const calls = 3334
	s := newSite(t)
	w := s.startWork("")
	var wanted []string
	var batch []event.Payload
	for i := range calls {
		wanted = append(wanted, fmt.Sprintf("result-%d", i))
		batch = append(batch, event.ToolStart{ToolCallID: "same", ToolName: "view"},
			event.ToolComplete{ToolCallID: "same", Result: &event.ToolResult{Content: wanted[i]}}, event.TurnEnd{})
		if len(batch) > 100 || i == calls-1 {
			w.record(batch...)
			batch = nil
		}
	}

	all := s.page("/tasks/" + w.ID)
	assert.Less(t, len(all), 200<<10)
	for part := all; len(loads(part)) > 0; all = part + all {
		part = s.page(loads(part)[0])
	}
	assert.Equal(t, wanted, regexp.MustCompile(`result-\d+`).FindAllString(all, -1))
	assert.NotContains(t, all, "No result yet")
}

func TestTaskPageOffersWhatThePhaseAllows(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	path := "/tasks/" + w.ID
	buttons := func() []string { return regexp.MustCompile(`do-[a-z-]+`).FindAllString(s.page(path), -1) }
	assert.Equal(t, []string{"do-stop"}, buttons())

	w.save(store.Progress{Fact: task.AgentFinished{Commit: "c0ffee"}})
	s.post(path+"/stop", nil)
	assert.Equal(t, []string{"do-pull-request", "do-retry", "do-update-branch", "do-close", "do-delete"}, buttons())
	assert.Contains(t, s.page(path), "not pushed")
	assert.Contains(t, s.page(path), "the change is not verified")

	s.post(path+"/close", nil)
	assert.Equal(t, []string{"do-reopen", "do-delete"}, buttons())
	assert.Contains(t, s.post(path+"/retry", nil).body, "cannot be continued")
}
