package web_test

import (
	"crypto/rand"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store/storetest"
)

func TestAFormThatIsSentTwiceActsOnceOnAnyNode(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		first := newSiteOn(t, backend.Database)
		first.signIn()
		second := newSiteOn(t, backend.Database)
		second.client = first.client // Cookies ignore ports.
		second.csrf = first.csrf

		form := url.Values{
			"name": {"laptop"},
			"once": {first.find(`name="once" value="(\w+)"`, first.page("/account"))},
		}
		answers := make([]reply, 4)
		var clicks sync.WaitGroup
		for i, node := range []*site{first, second, first, second} {
			clicks.Go(func() { answers[i] = node.post("/account", form) })
		}
		clicks.Wait()

		const tokenPattern = `HANDOFF_TOKEN=(\w+)`
		for _, answer := range answers {
			assert.Equal(t, first.find(tokenPattern, answers[0].body), first.find(tokenPattern, answer.body))
			assert.Contains(t, answer.header.Get("Set-Cookie"), "handoff_sent_"+form.Get("once"))
		}
		tokens := func() int { return strings.Count(first.page("/account"), "?do=revoke") }
		assert.Equal(t, 1, tokens())

		form.Set("name", "desktop")
		first.post("/account", form)
		assert.Equal(t, 2, tokens(), "other content is another action")
	})
}

func TestARefusedFormCanBeSentAgain(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	path := "/tasks/" + w.ID
	form := url.Values{"once": {rand.Text()}}
	refused := s.post(path+"/close", form)
	assert.Equal(t, http.StatusConflict, refused.status)
	assert.Empty(t, refused.header.Get("Set-Cookie"))
	for range 2 {
		assert.Equal(t, http.StatusSeeOther, s.post(path+"/stop", nil).status, "a second Stop is harmless")
	}
	assert.Equal(t, http.StatusSeeOther, s.post(path+"/close", form).status)
	assert.Contains(t, s.page(path), "Closed by")
}

func TestAMessageAnswersOnlyTheQuestionThatWasSeen(t *testing.T) {
	s := newSite(t)
	w := s.waitingOn(whichDatabase)
	path := "/tasks/" + w.ID
	for _, seen := range []string{"", "an earlier question"} {
		refused := s.post(path+"/messages", url.Values{"prompt": {"Yes, do"}, "seen_question": {seen}})
		assert.Equal(t, http.StatusConflict, refused.status)
		assert.Contains(t, refused.body, "a question that your page did not show")
		assert.Contains(t, refused.body, "Yes, do</textarea>")
	}
	assert.Empty(t, s.answersOf(w))

	seen := s.find(`name="seen_question" value="(\w+)"`, s.page(path))
	s.post(path+"/messages", url.Values{"prompt": {"SQLite"}, "seen_question": {seen}})
	assert.Equal(t, "SQLite", s.answersOf(w)[whichDatabase.ID].Text)
}

func TestAMergeAsksAboutUnsentComments(t *testing.T) {
	m := newTeam(t)
	bob := m.guest("Bob", "write")
	p := m.propose(m.guest("Ada", "write"), plainRepoName, cartFix)
	p.act(bob, "approve", http.StatusOK, "")
	path := "/tasks/" + p.ID
	version := bob.find(`name="version" value="(\w+)"`, bob.page(path+"/files"))
	bob.post(path+"/comments", url.Values{"version": {version}, "path": {"cart.go"}, "line": {"1"}, "body": {"Wrong"}})

	merge := url.Values{"commit": {p.HeadSHA}, "seen_drafts": {"0"}}
	refused := bob.post(path+"/merge", merge)
	require.Equal(t, http.StatusConflict, refused.status)
	assert.Contains(t, refused.body, `data-confirm="You have 1 line comment that you have not sent.`)

	merge.Set("seen_drafts", bob.find(`name="seen_drafts" value="(\d+)"`, refused.body))
	assert.Equal(t, http.StatusSeeOther, bob.post(path+"/merge", merge).status)
	assert.True(t, p.reload().Phase.Over())
}

var (
	postedForm    = regexp.MustCompile(`(?s)<form[^>]* method="post".*?</form>`)
	actionOfForm  = regexp.MustCompile(`action="([^"]*)"`)
	editableField = regexp.MustCompile(`<textarea|<select|<input type="(text|number|email|checkbox|radio)"`)
	removalButton = regexp.MustCompile(`<button[^>]*>(Remove|Delete|Revoke)\b`)
)

func TestEveryFormFollowsTheRules(t *testing.T) {
	m := newTeam(t)
	p := m.propose(m.site, repoName, cartFix)
	m.invite("Guest", "write")
	m.createToken("laptop")
	fill := strings.NewReplacer(":owner", "acme", ":repo", "shop", ":id", p.ID)
	forms := 0
	for _, route := range m.routesToWalk() {
		address := fill.Replace(route.Path)
		switch {
		case strings.HasPrefix(address, "/api/"), strings.HasSuffix(address, "/live"):
		case route.Method == http.MethodPost:
			assert.NotEqual(t, http.StatusMethodNotAllowed, m.do("GET", address, "").status,
				"%s cannot be reloaded", route.Path)
		default:
			page := m.do("GET", address, "").body
			if !strings.HasPrefix(page, "<!doctype") {
				continue
			}
			for _, form := range postedForm.FindAllString(page[strings.Index(page, "<main"):], -1) {
				forms++
				label := route.Path + " " + html.UnescapeString(actionOfForm.FindString(form))
				assert.Contains(t, form, `name="once"`, "%s can act twice", label)
				if strings.HasPrefix(address, "/settings") && editableField.MatchString(form) {
					assert.Contains(t, form, `name="seen"`, "%s can undo a colleague's change", label)
				}
				if removalButton.MatchString(form) {
					assert.Contains(t, form, "data-confirm=", "%s does not ask first", label)
				}
			}
		}
	}
	require.Greater(t, forms, 40)
}

func TestAStaleFormChangesOnlyWhatWasEdited(t *testing.T) {
	s := newSite(t)
	const tabs = "/settings/repos/" + repoName
	seenOn := func(page string) []string { return []string{s.find(`name="seen" value="([^"]+)"`, page)} }
	policyTab := seenOn(s.page(tabs + "/policy"))
	firewallTab := seenOn(s.page(tabs + "/firewall"))
	agent := s.find(`(?s)name="agent".*?value="(\w*)" selected`, s.page(tabs+"/policy"))

	s.post(tabs+"/policy?do=policy", url.Values{"agent": {"disabled"}})
	saved := s.post(tabs+"/policy?do=policy", url.Values{"seen": policyTab, "agent": {agent}, "mcp": {"disabled"}})
	require.Equal(t, http.StatusSeeOther, saved.status)
	assert.Subset(t, decode[object](t, s.page("/api/repos/"+repoName+"/policy")),
		object{"agent": "disabled", "mcp": "disabled"})

	s.post(tabs+"/firewall?do=firewall", url.Values{"custom_allowlist": {"theirs.example.com"}})
	mine := url.Values{"seen": firewallTab, "hold_to_allowlist": {"on"}, "custom_allowlist": {""}}
	require.Equal(t, http.StatusSeeOther, s.post(tabs+"/firewall?do=firewall", mine).status)
	assert.Contains(t, s.page(tabs+"/firewall"), "theirs.example.com</textarea>")

	mine.Set("custom_allowlist", "mine.example.com")
	refused := s.post(tabs+"/firewall?do=firewall", mine)
	require.Equal(t, http.StatusConflict, refused.status)
	assert.Contains(t, refused.body, "is now: theirs.example.com")
	assert.Contains(t, refused.body, "mine.example.com</textarea>")
	assert.NotContains(t, s.page(tabs+"/firewall"), "mine.example.com")

	mine["seen"] = seenOn(refused.body)
	mine.Set("custom_allowlist", "theirs.example.com\r\nmine.example.com")
	assert.Equal(t, http.StatusSeeOther, s.post(tabs+"/firewall?do=firewall", mine).status)
}
