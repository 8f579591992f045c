package web_test

import (
	"bytes"
	"fmt"
	"html"
	"image"
	"image/png"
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
)

// addressesIn returns the values of an attribute that lead to a task's files.
func addressesIn(page, attribute string) (addresses []string) {
	pattern := regexp.MustCompile(attribute + `="(/tasks/[^"]+/files/[^"]+)"`)
	for _, match := range pattern.FindAllStringSubmatch(page, -1) {
		addresses = append(addresses, html.UnescapeString(match[1]))
	}
	return addresses
}

func blankPNG(t *testing.T, width int) string {
	var data bytes.Buffer
	require.NoError(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 1))))
	return data.String()
}

func TestAViewedMarkIsOnePersonsAndClearsWhenItsFileChanges(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		m := newTeamOn(t, backend.Database)
		ada := m.guest("Ada", "write")
		p := m.propose(m.site, plainRepoName, map[string]string{"a.txt": "a\n", "b.txt": "b\n"})
		viewed := func(by *site) (paths []string) {
			type file struct {
				Path   string
				Viewed bool
			}
			for _, f := range decode[struct{ Files []file }](t, by.page(p.api()+"/files")).Files {
				if f.Viewed {
					paths = append(paths, f.Path)
				}
			}
			return paths
		}
		marks := addressesIn(ada.page("/tasks/"+p.ID+"/files"), "data-mark")
		for _, mark := range append(marks, marks...) {
			require.Equal(t, http.StatusNoContent, ada.post(mark, url.Values{"viewed": {"true"}}).status)
		}
		assert.Equal(t, []string{"a.txt", "b.txt"}, viewed(ada))
		assert.Empty(t, viewed(m.site))
		assert.Equal(t, 2, strings.Count(m.page("/api/audit"), "review.file_viewed"))

		p.deliver(map[string]string{"a.txt": "A\n"})
		assert.Equal(t, []string{"b.txt"}, viewed(ada))
		assert.Equal(t, http.StatusConflict, ada.post(marks[0], url.Values{"viewed": {"true"}}).status)
		_, version, _ := strings.Cut(marks[1], "file=")
		assert.Equal(t, http.StatusOK, ada.call("PUT", p.api()+"/files/"+version, `{"viewed": false}`).status)
		assert.Empty(t, viewed(ada))
	})
}

func TestImagesAndHiddenLinesComeFromTheComparedCommits(t *testing.T) {
	m := newTeam(t)
	var lines strings.Builder
	for i := range 60 {
		fmt.Fprintf(&lines, "<%d>\n", i+1)
	}
	p := m.propose(m.site, plainRepoName, map[string]string{"a.txt": lines.String(), "logo.png": blankPNG(t, 1)})
	first := p.HeadSHA
	p.deliver(map[string]string{
		"a.txt": strings.Replace(lines.String(), "<30>", "<thirty>", 1), "logo.png": blankPNG(t, 2),
		"m-bomb.gif": bombGIF, "page.png": "<svg onload=alert(1)>\x00",
	})
	second := p.HeadSHA
	p.deliver(map[string]string{"a.txt": "Rewritten\n", "logo.png": blankPNG(t, 3)})

	page := m.page("/tasks/" + p.ID + "/files?since=" + first + "&until=" + second)
	assert.Contains(t, page, `&lt;<mark class="word">thirty</mark>&gt;`)
	above := m.page(addressesIn(page, "data-lines")[0])
	assert.Equal(t, 20, strings.Count(above, "data-line="))
	assert.Regexp(t, "<td>26</td><td>26</td><td><button.*</td><td>&lt;26&gt;</td>", above)
	assert.Equal(t, 6, strings.Count(m.page(addressesIn(above, "data-lines")[0]), "data-line="))

	images := addressesIn(page, "src")
	require.Len(t, images, 4)
	for i, want := range []string{blankPNG(t, 1), blankPNG(t, 2)} {
		got := m.call("GET", images[i], "")
		assert.Equal(t, "image/png", got.header.Get("Content-Type"))
		assert.Equal(t, want, got.body)
	}
	for i, reason := range []string{"too many pixels", "not PNG"} {
		got := m.call("GET", images[2+i], "")
		assert.Equal(t, http.StatusUnprocessableEntity, got.status)
		assert.Contains(t, got.header.Get("Content-Type"), "text/plain")
		assert.Contains(t, got.body, reason)
	}
}

func TestGeneratedFilesAreFoldedUnlessFlagged(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	patch := addedFile("gen/api.go", "folded") + addedFile("web/Yarn.lock", "folded") + addedFile("go.sum", "shown") +
		addedFile("gen/api_test.go", "shown", "func TestA", "func TestAB") + addedFile("gen/b_test.go", "shown") +
		addedFile("large", strings.Split(strings.Repeat("x\n", 600)+"shown", "\n")...) +
		strings.Replace(addedFile("Cargo.lock", "shown"), "100644", "100755", 1) +
		"diff --git a/auth.go b/gen/auth.go\nrename from auth.go\nrename to gen/auth.go\n--- a/auth.go\n" +
		"+++ b/gen/auth.go\n@@ -1 +1 @@\n-x\n+shown\n"
	w.save(store.Progress{Diff: &store.Diff{Patch: []byte(patch)}, Fact: task.AgentFinished{Commit: "c0ffee"}})
	w.save(store.Progress{
		Generated: store.GeneratedFiles{
			"gen/api.go": true, "gen/api_test.go": true, "gen/b_test.go": true, "gen/auth.go": true, "go.sum": false,
		},
		Fact: task.Inspected{Commit: "c0ffee", Flags: []task.Flag{
			{Kind: task.DependenciesChanged, Path: "web/Yarn.lock", Detail: "Dependencies were changed."},
			{Kind: task.TestSkipped, Path: "gen/api_test.go", Quote: "TestA", Detail: "It is skipped."},
			task.Flag{Kind: task.TestChanged, Detail: "They were changed."}.About([]string{"gen/b_test.go", "large"}),
		}},
	})
	for _, path := range []string{"", "/files"} {
		page := s.page("/tasks/" + w.ID + path)
		assert.Equal(t, 6, strings.Count(page, "<td>shown</td>"))
		assert.NotContains(t, page, "<td>folded</td>")
		assert.Regexp(t, `TestA</td></tr><tr class="finding-row">.*\s*.*It is skipped`, page)
		assert.Regexp(t, `Dependencies were changed.</p></div>\s*<p class="more">`, page)
		assert.Contains(t, s.page(loads(page)[0]), "<td>folded</td>")
	}
}
