package web_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/task"
)

var (
	linkPattern     = regexp.MustCompile(`(?:href|data-load)="([/?][^"#]*)`)
	actionPattern   = regexp.MustCompile(`action="(/[^"?#]*)`)
	queryValues     = regexp.MustCompile(`=[^&]*`)
	routeParameters = regexp.MustCompile(`:\w+`)
)

// checkForms fails for each form of a page that posts to a route beyond someone's reach.
func (s *site) checkForms(who string, reach accessLevel, page string) {
	actions := actionPattern.FindAllStringSubmatch(page, -1)
	for _, route := range s.routesToWalk() {
		if route.Method != http.MethodPost || accessLevelOf(s.t, route) <= reach {
			continue
		}
		forbidden := regexp.MustCompile("^" + routeParameters.ReplaceAllString(route.Path, "[^/]+") + "$")
		for _, match := range actions {
			assert.False(s.t, forbidden.MatchString(match[1]), "%s is offered a form for %s", who, route.Path)
		}
	}
}

// crawl follows the site's own links from the queue, and fails for each that does not open. Of the links that differ
// only in their query's values, it follows one. It returns how many it followed.
func (s *site) crawl(who string, reach accessLevel) int {
	type link struct{ from, to string }
	seen := map[string]bool{}
	var pages strings.Builder
	for waiting := []link{{to: "/"}}; len(waiting) > 0; waiting = waiting[1:] {
		next := waiting[0]
		got := s.do("GET", next.to, "")
		assert.Less(s.t, got.status, http.StatusBadRequest, "%s is offered %s on %s", who, next.to, next.from)
		pages.WriteString(got.body)
		base, err := url.Parse(next.to)
		require.NoError(s.t, err)
		for _, match := range linkPattern.FindAllStringSubmatch(got.body, -1) {
			target, err := base.Parse(html.UnescapeString(match[1]))
			require.NoError(s.t, err)
			kind := target.Path + queryValues.ReplaceAllString(target.RawQuery, "")
			if !seen[kind] && !strings.HasPrefix(kind, "/static/") {
				seen[kind] = true
				waiting = append(waiting, link{next.to, target.RequestURI()})
			}
		}
	}
	s.checkForms(who, reach, pages.String())
	return len(seen)
}

func TestNobodyIsOfferedALinkOrAFormThatWouldRefuseThem(t *testing.T) {
	m := newTeam(t)
	for _, repo := range []string{repoName, plainRepoName} {
		m.propose(m.site, repo, map[string]string{"cart.txt": "fixed in " + repo})
	}
	stuck := m.submit("Fetch it")
	for _, fact := range []task.Fact{
		task.Started{Rules: stuck.Rules},
		task.Prepared{BaseRef: "main", BaseSHA: m.revision("main")},
		task.SetupFinished{Failure: "The step npm ci failed."},
		task.RequestBlocked{Address: "blocked.test:443"},
		task.AgentFinished{Blocked: "The host is blocked."},
	} {
		m.move(stuck.ID, fact)
	}
	m.submit("Wait in line")

	for who, person := range map[string]struct {
		*site
		reach accessLevel
	}{
		"an admin of Handoff":  {m.site, instanceAdmins},
		"a repository's admin": {m.member("olga", githubtest.Admin), repositoryAdmins},
		"a writer":             {m.member("walt", githubtest.Write), writers},
		"a reader":             {m.member("rita", githubtest.Read), readers},
		"an invited admin":     {m.guest("Gil", "admin"), repositoryAdmins},
		"an invited reader":    {m.guest("Gus", "read"), readers},
	} {
		assert.Greater(t, person.crawl(who, person.reach), 5, who)
	}
	refused := m.formerMember("stranger").do("GET", "/", "")
	assert.Equal(t, http.StatusForbidden, refused.status)
	assert.NotContains(t, refused.body, `aria-label="Main"`)
	assert.Contains(t, refused.body, "Sign out")
}
