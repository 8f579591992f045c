package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
)

// call is an authenticated API request, with the repository and the issue that its path names. Its handler runs with
// the server's lock held.
type call struct {
	*http.Request
	caller
	server *Server
	repo   *Repo
	issue  *issue
	input  input
	header http.Header
}

// input has the fields of all request bodies together. A pointer or slice is nil if the request left its field out.
type input struct {
	Title, Body, State *string
	StateReason        string `json:"state_reason"`
	Labels, Assignees  []string

	Head, Base string
	Draft      bool

	Name, Color, Content string
	Context, Description string
	TargetURL            string `json:"target_url"`

	Reviewers     []string
	TeamReviewers []string `json:"team_reviewers"`

	Repositories  []string
	RepositoryIDs []int64 `json:"repository_ids"`
	Permissions   map[string]string

	Event, SHA  string
	CommitID    string `json:"commit_id"`
	MergeMethod string `json:"merge_method"`

	DeleteBranchOnMerge *bool `json:"delete_branch_on_merge"`

	gitDataInput
	lineInput
	rulesetInput

	Query     string
	Variables struct{ Owner, Name, ID, Head, After string }
}

type reply struct {
	status int
	body   any
}

const (
	documentationURL = "https://docs.github.com/rest"
	largestPage      = 100
)

var (
	notFound  = refuse(http.StatusNotFound, "Not Found")
	forbidden = refuse(http.StatusForbidden, "Must have push access to repository")

	notForIntegrations = refuse(http.StatusForbidden, "Resource not accessible by integration")
	badCredentials     = refuse(http.StatusUnauthorized, usualMessages[http.StatusUnauthorized])
)

func ok(body any) reply { return reply{http.StatusOK, body} }

func created(body any) reply { return reply{http.StatusCreated, body} }

func broken(err error) reply { return refuse(http.StatusInternalServerError, err.Error()) }

func refuse(status int, message string) reply {
	return reply{
		status,
		object{"message": message, "documentation_url": documentationURL, "status": strconv.Itoa(status)},
	}
}

// invalid is GitHub's 422, with one detail.
func invalid(resource string, detail object) reply {
	failure := refuse(http.StatusUnprocessableEntity, "Validation Failed")
	detail["resource"] = resource
	failure.body.(object)["errors"] = []object{detail}
	return failure
}

func badField(resource, field, code string) reply {
	return invalid(resource, object{"field": field, "code": code})
}

func (r reply) write(w http.ResponseWriter) {
	if r.body == nil {
		w.WriteHeader(r.status)
		return
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r.body)
}

func (s *Server) serveAPI(w http.ResponseWriter, req *http.Request) {
	s.serveCall(w, req, (*call).metered)
}

func (s *Server) serveCall(w http.ResponseWriter, req *http.Request, handle func(*call) reply) {
	c := &call{Request: req, server: s, header: http.Header{}}
	body, err := io.ReadAll(req.Body)
	if err != nil || (len(body) > 0 && json.Unmarshal(body, &c.input) != nil) {
		refuse(http.StatusBadRequest, "Problems parsing JSON").write(w)
		return
	}
	answer := s.answer(c, handle)
	maps.Copy(w.Header(), c.header)
	answer.write(w)
}

func (s *Server) answer(c *call, handle func(*call) reply) reply {
	s.mu.Lock()
	defer s.unlock()
	var known bool
	c.caller, known = s.authenticate(c.Request)
	if !known && (c.Header.Get("Authorization") != "" || !isOpen(c.URL.Path)) {
		return badCredentials
	}
	return handle(c)
}

func (c *call) route() reply {
	if c.URL.Path == graphQLPath {
		return answerGraphQL(c)
	}
	if redirect, redirected := c.redirectFromFormerName(); redirected {
		return redirect
	}
	c.resolveID()
	route, found := findRoute(c.Request)
	switch {
	case !found:
		return notFound
	case route.takesJWT() != (c.app != nil):
		return badCredentials
	case route.takesJWT() || !strings.HasPrefix(route.path, repoPath):
		return route.handle(c)
	}
	return c.routeInRepo(route)
}

func (c *call) routeInRepo(route route) reply {
	c.repo = c.server.repo(c.PathValue("owner") + "/" + c.PathValue("repo"))
	switch {
	case !c.may(Read):
		return notFound
	case !c.may(route.needs):
		return forbidden
	case c.repo.config.Archived && c.Method != http.MethodGet:
		return refuse(http.StatusForbidden, "Repository was archived so is read-only.")
	}
	if number := cmp.Or(c.PathValue("issue_number"), c.PathValue("pull_number")); number != "" {
		c.issue = c.repo.issue(number)
		if c.issue == nil || (c.issue.pull == nil && strings.HasPrefix(route.path, pullPath)) {
			return notFound
		}
	}
	if failure, failed := c.checkToken(route); failed {
		return failure
	}
	return c.withHTML(route.handle(c))
}

func (c *call) may(permission Permission) bool { return c.accessTo(c.repo) >= permission }

func (c *call) query(name string) string { return c.URL.Query().Get(name) }

// pathHasID reports whether the named path value is id.
func (c *call) pathHasID(name string, id int64) bool {
	return c.PathValue(name) == strconv.FormatInt(id, 10)
}

// pageOf returns the page of items that the request asks for, and links to the pages around it.
func pageOf[T any](c *call, items []T) []T {
	size, _ := strconv.Atoi(c.query("per_page"))
	if size < 1 {
		size = 30
	}
	size = min(size, c.server.pageLimit)
	last := (len(items) + size - 1) / size
	page, _ := strconv.Atoi(c.query("page"))
	page = min(max(page, 1), last+1)

	var links []string
	link := func(page int, relation string) {
		query := c.URL.Query()
		query.Set("page", strconv.Itoa(page))
		links = append(links,
			fmt.Sprintf("<%s%s?%s>; rel=%q", c.server.URL, c.URL.EscapedPath(), query.Encode(), relation))
	}
	if page > 1 {
		link(page-1, "prev")
		link(1, "first")
	}
	if page < last {
		link(page+1, "next")
		link(last, "last")
	}
	if len(links) > 0 {
		c.header.Set("Link", strings.Join(links, ", "))
	}
	return append([]T{}, items[min((page-1)*size, len(items)):min(page*size, len(items))]...)
}
