package web

import (
	"context"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const (
	bulkPath, bulkRoute = "/bulk", tasksRoute + "/bulk"
	assigneesRoute      = "/assignees"
)

type bulkRequest struct {
	Action     string   `json:"action" enum:"retry,close,claim,release,reassign"`
	IDs        []string `json:"ids" doc:"Up to 100 tasks"`
	AssigneeID int64    `json:"assignee_id,omitempty" doc:"For reassign"`
}

type bulkReport struct {
	Done    []string      `json:"done"`
	Refused []bulkRefusal `json:"refused"`
	// Verb is the action in the past tense.
	Verb string `json:"-"`
}

type bulkRefusal struct {
	ID      string `json:"id"`
	Title   string `json:"name" doc:"Empty if the caller may not see the task"`
	Status  int    `json:"status" doc:"As a call for that task alone would give"`
	Message string `json:"message"`
}

func (s *server) reassignTo(assigneeID int64) delegate.Verb {
	return func(ctx context.Context, _ store.User, id string) (task.Task, error) {
		return s.tasks.Reassign(ctx, id, assigneeID)
	}
}

func (s *server) bulk(ctx context.Context, in bulkRequest) (bulkReport, error) {
	action, known := map[string]struct {
		verb delegate.Verb
		done string
	}{
		"retry": {s.tasks.Retry, "Retried"}, "close": {s.tasks.Close, "Closed"}, "claim": {s.tasks.Claim, "Claimed"},
		"release": {s.tasks.Release, "Released"}, "reassign": {s.reassignTo(in.AssigneeID), "Reassigned"},
	}[in.Action]
	if !known {
		return bulkReport{}, &refuse.InputError{
			Field:   "action",
			Message: "The action must be retry, close, claim, release or reassign.",
		}
	}
	outcomes, err := s.tasks.Bulk(ctx, visitorIn(ctx).User, action.verb, in.IDs)
	report := bulkReport{Done: []string{}, Refused: []bulkRefusal{}, Verb: action.done}
	for _, outcome := range outcomes {
		if outcome.Err == nil {
			report.Done = append(report.Done, outcome.ID)
			continue
		}
		p := problemOf(outcome.Err)
		report.Refused = append(report.Refused, bulkRefusal{outcome.ID, outcome.Title, p.Status, p.Message})
	}
	return report, err
}

// postedAssignee gives 0, which is nobody's ID, for what is no number.
func postedAssignee(c *gin.Context) int64 {
	id, _ := strconv.ParseInt(c.PostForm("assignee_id"), 10, 64)
	return id
}

// postBulk answers with a page, from which the queue's script takes the report.
func (s *server) postBulk(c *gin.Context) error {
	report, err := s.bulk(c.Request.Context(), bulkRequest{c.PostForm("do"), c.PostFormArray("id"), postedAssignee(c)})
	if err != nil {
		return err
	}
	return s.page(c, http.StatusOK, "bulk-page", "Queue", report)
}

func (s *server) assigneesOf(ctx context.Context, id string) (task.Task, []task.Person, error) {
	t, err := s.store.Task(ctx, id)
	if err != nil {
		return t, nil, err
	}
	people, err := s.tasks.Assignees(ctx, t.Repo)
	return t, people, err
}

func (s *server) showAssignees(c *gin.Context) error {
	t, people, err := s.assigneesOf(c.Request.Context(), c.Param("id"))
	if err != nil {
		return err
	}
	return s.page(c, http.StatusOK, "assignees", "Reassign", struct {
		taskState
		People []task.Person
	}{s.stateOf(c, t), people})
}

func (s *server) routeQueuePages(get, post addPage) {
	get("/", signedIn, s.showQueue)
	get("/live", signedIn, s.streamQueue)
	post(bulkPath, signedIn, s.postBulk)
	get("/tasks/:id"+assigneesRoute, taskWriter, s.showAssignees)
	post("/tasks/:id/claim", taskWriter, s.act(s.tasks.Claim))
	post("/tasks/:id/release", taskWriter, s.act(s.tasks.Release))
	post("/tasks/:id/reassign", taskWriter,
		func(c *gin.Context) error { return s.act(s.reassignTo(postedAssignee(c)))(c) })
}

type assignee struct {
	_     struct{} `nullable:"true"`
	ID    int64    `json:"id" doc:"As in creator"`
	Name  string   `json:"name"`
	Login string   `json:"login,omitempty"`
}

func assigneeOf(p task.Person) assignee {
	return assignee{ID: p.CreatorID(), Name: p.Name, Login: p.Login}
}

func claimantOf(t task.Task) *assignee {
	if !t.Claimed() {
		return nil
	}
	return new(assigneeOf(t.Claimant))
}

type assigneeList struct {
	Assignees []assignee `json:"assignees"`
}

type reassignment struct {
	AssigneeID int64 `json:"assignee_id"`
}

func (s *server) routeQueueAPI(api huma.API) {
	registerTask(s, api, operation("POST "+taskRoute+"/claim", taskWriter, http.StatusOK, "Claim a task"),
		func(ctx context.Context, in *TaskPath) (task.Task, error) {
			return s.tasks.Claim(ctx, visitorIn(ctx).User, in.ID)
		})
	registerTask(s, api, operation("POST "+taskRoute+"/release", taskWriter, http.StatusOK, "Release a task"),
		func(ctx context.Context, in *TaskPath) (task.Task, error) {
			return s.tasks.Release(ctx, visitorIn(ctx).User, in.ID)
		})
	registerTask(s, api, operation("POST "+taskRoute+"/reassign", taskWriter, http.StatusOK, "Reassign a task"),
		func(ctx context.Context, in *struct {
			TaskPath
			Body reassignment
		}) (task.Task, error) {
			return s.tasks.Reassign(ctx, in.ID, in.Body.AssigneeID)
		})
	register(api, operation("GET "+taskRoute+assigneesRoute, taskWriter, http.StatusOK, "List who can be given a task"),
		func(ctx context.Context, in *TaskPath) (assigneeList, error) {
			_, people, err := s.assigneesOf(ctx, in.ID)
			return assigneeList{listOf(people, assigneeOf)}, err
		})
	register(api, operation("POST "+bulkRoute, signedIn, http.StatusOK, "Act on several tasks"),
		func(ctx context.Context, in *struct{ Body bulkRequest }) (bulkReport, error) {
			return s.bulk(ctx, in.Body)
		})
}
