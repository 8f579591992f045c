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

// call is an authenticated API request, with the things that its path names. Its handler holds the lock.
type call struct {
	*http.Request
	server *Server
	user   User
	repo   *Repo
	issue  *issue
	input  input
	header http.Header
}

// input has the fields of every request body. A pointer or slice is nil when its field was left out.
type input struct {
	Title, Body, State *string
	StateReason        string `json:"state_reason"`
	Labels, Assignees  []string

	Head, Base string
	Draft      bool

	Name, Color, Content string
	Context, Description string
	TargetURL            string `json:"target_url"`
}

type reply struct {
	status int
	body   any
}

const documentationURL = "https://docs.github.com/rest"

var (
	notFound  = refuse(http.StatusNotFound, "Not Found")
	forbidden = refuse(http.StatusForbidden, "Must have push access to repository")
)

func ok(body any) reply { return reply{http.StatusOK, body} }

func created(body any) reply { return reply{http.StatusCreated, body} }

func broken(err error) reply { return refuse(http.StatusInternalServerError, err.Error()) }

func refuse(status int, message string) reply {
	return reply{status, object{"message": message, "documentation_url": documentationURL, "status": strconv.Itoa(status)}}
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
	c := &call{Request: req, server: s, header: http.Header{}}
	body, err := io.ReadAll(req.Body)
	if err != nil || (len(body) > 0 && json.Unmarshal(body, &c.input) != nil) {
		refuse(http.StatusBadRequest, "Problems parsing JSON").write(w)
		return
	}
	answer := s.answer(c)
	maps.Copy(w.Header(), c.header)
	answer.write(w)
}

func (s *Server) answer(c *call) reply {
	s.mu.Lock()
	defer s.unlock()
	var known bool
	if c.user, known = s.authenticate(c.Request); !known {
		return refuse(http.StatusUnauthorized, usualMessages[http.StatusUnauthorized])
	}
	route, found := findRoute(c.Request)
	if !found {
		return notFound
	}
	if !strings.HasPrefix(route.path, repoPath) {
		return route.handle(c)
	}
	c.repo = s.repo(c.PathValue("owner") + "/" + c.PathValue("repo"))
	switch {
	case c.repo == nil || !c.may(Read):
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
	return route.handle(c)
}

func (c *call) may(permission Permission) bool { return c.repo.permission(c.user.Login) >= permission }

func (c *call) query(name string) string { return c.URL.Query().Get(name) }

// names reports whether a path value is the ID.
func (c *call) names(name string, id int64) bool {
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
		links = append(links, fmt.Sprintf("<%s%s?%s>; rel=%q", c.server.URL, c.URL.EscapedPath(), query.Encode(), relation))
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
