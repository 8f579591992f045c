package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

const (
	tasksRoute           = "/api/agents/tasks"
	taskRoute            = tasksRoute + "/{id}"
	repositoryTasksRoute = "/api/agents/repos/{owner}/{repo}/tasks"
	maxTasksPerPage      = 100
)

// TaskPath has the path parameter that names a task.
type TaskPath struct {
	ID string `path:"id"`
}

//nolint:lll // A struct tag cannot be split.
type submission struct {
	Prompt            string `json:"prompt"`
	BaseRef           string `json:"base_ref,omitempty"`
	Model             string `json:"model,omitempty" doc:"The name of a model in Settings"`
	Effort            string `json:"effort,omitempty" doc:"How hard the model reasons: none, minimal, low, medium, high, xhigh or max"`
	Engine            string `json:"engine,omitempty" doc:"The name of an engine in Settings, or built-in"`
	CreatePullRequest bool   `json:"create_pull_request,omitempty"`
	HeadRef           string `json:"head_ref,omitempty" doc:"A branch to go on with, in place of a new one"`
	CustomAgent       string `json:"custom_agent,omitempty" doc:"The ID of one of the repository's agents, or the name of one of customAgents"`
	PlanFirst         *bool  `json:"plan_first,omitempty" doc:"The agent proposes a plan, and edits once it is approved. The default is the repository's"`
	WithAttachments
	AgentOptions
	Provider json.RawMessage `json:"provider,omitempty" doc:"Always refused"`
}

type message struct {
	Prompt string `json:"prompt"`
	WithAttachments
}

type questionReply struct {
	QuestionID string `json:"question_id"`
	Approve    *bool  `json:"approve,omitempty" doc:"Required for a call that waits for approval"`
	Text       string `json:"answer,omitempty" doc:"Required for a question. With a denial, it says what to do instead"`
	WithAttachments
}

// TaskQuery has the parameters of GitHub's listing.
//
//nolint:lll // A struct tag cannot be split.
type TaskQuery struct {
	resource.QueueFilters
	Page       int64     `query:"page" default:"1" minimum:"1" maximum:"10000000"`
	PerPage    int64     `query:"per_page" default:"30" minimum:"1" doc:"More than 100 counts as 100"`
	Sort       string    `query:"sort" default:"updated_at" enum:"updated_at,created_at"`
	Direction  string    `query:"direction" default:"desc" enum:"asc,desc"`
	State      []string  `query:"state" enum:"queued,in_progress,completed,failed,idle,waiting_for_user,timed_out,cancelled"`
	IsArchived bool      `query:"is_archived" doc:"Handoff archives no task, so true lists none"`
	Since      time.Time `query:"since"`
	CreatorID  int64     `query:"creator_id" doc:"A GitHub account's ID, or the negative ID of an account that only Handoff knows"`
	address    url.URL
}

// Resolve keeps the request's address for the Link header.
func (q *TaskQuery) Resolve(ctx huma.Context) []error {
	q.address = ctx.URL()
	return nil
}

type taskList struct {
	Tasks              []TaskFields `json:"tasks"`
	TotalActiveCount   int64        `json:"total_active_count"`
	TotalArchivedCount int64        `json:"total_archived_count"`
}

type taskListAnswer struct {
	Link string `header:"Link"`
	Body taskList
}

func (h *handlers) routeTaskAPI(api huma.API) {
	registerTask(h, api,
		withUploads(operation("POST "+repositoryTasksRoute, httpx.RepoWriter, http.StatusCreated, "Submit a task")),
		h.submitFromAPI)
	registerTask(h, api, operation("GET "+taskRoute, httpx.TaskReader, http.StatusOK, "Get a task"),
		func(ctx context.Context, in *TaskPath) (task.Task, error) { return h.store.Task(ctx, in.ID) })
	registerTask(h, api,
		operation("GET "+repositoryTasksRoute+"/{id}", repoAndTaskReader, http.StatusOK, "Get a task of a repository"),
		h.findTaskInRepository)
	registerTask(h, api,
		withUploads(operation("POST "+taskRoute+"/messages", httpx.TaskWriter, http.StatusOK, "Send a message")),
		func(ctx context.Context, in *struct {
			TaskPath
			Body message
		}) (task.Task, error) {
			return h.tasks.SendMessage(ctx, httpx.VisitorIn(ctx).User, in.ID, in.Body.Prompt, in.Body.Attachments...)
		})
	registerTask(h, api,
		withUploads(operation("POST "+taskRoute+"/answer", httpx.TaskWriter, http.StatusOK, "Answer a question")),
		func(ctx context.Context, in *struct {
			TaskPath
			Body questionReply
		}) (task.Task, error) {
			return h.tasks.Answer(ctx, httpx.VisitorIn(ctx).User, in.ID, delegate.Reply{
				QuestionID:  in.Body.QuestionID,
				Approve:     in.Body.Approve,
				Text:        in.Body.Text,
				Attachments: in.Body.Attachments,
			})
		})
	registerTask(h, api,
		operation("POST "+taskRoute+"/approve-push", httpx.TaskWriter, http.StatusOK, "Approve a push"),
		func(ctx context.Context, in *struct {
			TaskPath
			Body pushApproval
		}) (task.Task, error) {
			return h.tasks.ApprovePush(ctx, httpx.VisitorIn(ctx).User, in.ID, in.Body.Commit)
		})
	registerTask(h, api,
		operation("POST "+taskRoute+"/allow-and-resume", httpx.TaskAdmin, http.StatusOK,
			"Allow a blocked host and resume"),
		func(ctx context.Context, in *struct {
			TaskPath
			Body ruleToAllow
		}) (task.Task, error) {
			return h.tasks.AllowAndResume(ctx, httpx.VisitorIn(ctx).User, in.ID, in.Body.Rule, in.Body.Private)
		})
	registerTask(h, api,
		operation("POST "+taskRoute+"/approve-plan", httpx.TaskWriter, http.StatusOK, "Approve a plan"),
		h.approvePlanFromAPI)
	registerTask(h, api,
		operation("POST "+taskRoute+"/edit-plan", httpx.TaskWriter, http.StatusOK, "Edit a plan"),
		h.editPlanFromAPI)
	registerTask(h, api,
		operation("POST "+taskRoute+"/withdraw-message", httpx.TaskWriter, http.StatusOK, "Withdraw an unread message"),
		h.withdrawMessage)
	for _, action := range h.resources.TaskActions() {
		registerTask(h, api,
			operation("POST "+taskRoute+"/"+action.Name, httpx.TaskWriter, http.StatusOK, action.Label),
			func(ctx context.Context, in *TaskPath) (task.Task, error) {
				return action.Do(ctx, httpx.VisitorIn(ctx).User, in.ID)
			})
	}

	huma.Register(api, operation("DELETE "+taskRoute, httpx.AdminOnly, http.StatusNoContent, "Delete a task"),
		func(ctx context.Context, in *TaskPath) (*struct{}, error) { return nil, h.tasks.Delete(ctx, in.ID) })
	huma.Register(api, operation("GET "+tasksRoute, httpx.SignedIn, http.StatusOK, "List tasks"),
		func(ctx context.Context, in *TaskQuery) (*taskListAnswer, error) { return h.listTasks(ctx, "", *in) })
	huma.Register(api,
		operation("GET "+repositoryTasksRoute, httpx.RepoReader, http.StatusOK, "List the tasks of a repository"),
		func(ctx context.Context, in *struct {
			RepositoryPath
			TaskQuery
		}) (*taskListAnswer, error) {
			repo, err := h.repositories.Repository(ctx, in.name())
			if err != nil {
				return nil, err
			}
			return h.listTasks(ctx, repo.Name, in.TaskQuery)
		})
}

// registerTask adds an operation that responds with one task.
func registerTask[In any](
	h *handlers, api huma.API, op huma.Operation, call func(context.Context, *In) (task.Task, error),
) {
	register(api, op, func(ctx context.Context, in *In) (taskDetail, error) {
		t, err := call(ctx, in)
		if err != nil {
			return taskDetail{}, err
		}
		t, err = h.store.WithOverlaps(ctx, t)
		if err != nil {
			return taskDetail{}, err
		}
		repo, err := h.repositories.OfTask(ctx, t)
		detail := h.detailOf(t, repo.ID)
		detail.Warnings = append(detail.Warnings, h.blindModelWarnings(ctx, t)...)
		return detail, err
	})
}

func (h *handlers) submitFromAPI(ctx context.Context, in *struct {
	RepositoryPath
	Body submission
}) (task.Task, error) {
	if given(in.Body.Provider) {
		return task.Task{}, &refuse.InputError{
			Field: "provider",
			Message: "A task cannot bring its own provider, which could send " +
				"the repository's code to any address. Pick a model that an admin has added in Settings, with model.",
		}
	}
	options, err := in.Body.encode()
	if err != nil {
		return task.Task{}, err
	}
	return h.tasks.Submit(ctx, httpx.VisitorIn(ctx).User, delegate.Submission{
		Repo:              in.name(),
		Prompt:            in.Body.Prompt,
		Attachments:       in.Body.Attachments,
		BaseRef:           in.Body.BaseRef,
		Model:             in.Body.Model,
		Effort:            in.Body.Effort,
		Engine:            in.Body.Engine,
		Agent:             in.Body.CustomAgent,
		HeadRef:           in.Body.HeadRef,
		CreatePullRequest: in.Body.CreatePullRequest,
		AgentOptions:      options,
		PlanFirst:         in.Body.PlanFirst,
	})
}

func (h *handlers) findTaskInRepository(ctx context.Context, in *struct {
	RepositoryPath
	TaskPath
}) (task.Task, error) {
	t, err := h.store.Task(ctx, in.ID)
	if err == nil && !strings.EqualFold(t.Repo, in.name()) {
		err = httpx.NewProblem(http.StatusNotFound, "That task belongs to another repository.")
	}
	return t, err
}

func (h *handlers) listTasks(ctx context.Context, repo string, q TaskQuery) (*taskListAnswer, error) {
	visible, err := h.access.VisibleTasks(ctx, httpx.VisitorIn(ctx).User)
	if err != nil {
		return nil, err
	}
	size := min(q.PerPage, maxTasksPerPage)
	filter := store.TaskFilter{
		Listed:     true,
		Within:     visible.Within,
		Repo:       repo,
		States:     q.State,
		CreatorID:  q.CreatorID,
		Since:      q.Since,
		ByCreation: q.Sort == "created_at",
		Ascending:  q.Direction == "asc",
		Limit:      int(size),
		Offset:     int((q.Page - 1) * size),
	}
	me, err := h.access.PersonOf(ctx, httpx.VisitorIn(ctx).User)
	if err != nil {
		return nil, err
	}
	filter, err = h.resources.Narrow(ctx, filter, q.QueueFilters, me)
	if err != nil {
		return nil, err
	}
	total, err := h.store.CountTasks(ctx, filter)
	list := &taskListAnswer{Body: taskList{Tasks: []TaskFields{}, TotalActiveCount: total}}
	if err != nil || q.IsArchived {
		return list, err
	}
	tasks, err := h.store.Tasks(ctx, filter)
	if err != nil {
		return nil, fmt.Errorf("listing tasks: %w", err)
	}
	if err := h.store.FlagOverlaps(ctx, tasks); err != nil {
		return nil, fmt.Errorf("finding overlapping tasks: %w", err)
	}
	repos, err := h.store.Repositories(ctx)
	ids := map[string]int64{}
	for _, r := range repos {
		ids[strings.ToLower(r.Name)] = r.ID
	}
	list.Body.Tasks = httpx.ListOf(tasks,
		func(t task.Task) TaskFields { return h.fieldsOf(t, ids[strings.ToLower(t.Repo)]) })

	lastPage := (total + size - 1) / size
	list.Link = h.pageLinks(q, lastPage)
	return list, err
}

// pageLinks returns the Link header that leads to the other pages of a listing.
func (h *handlers) pageLinks(q TaskQuery, last int64) string {
	var links []string
	if q.Page < last {
		links = append(links, h.link(q.address, "next", "page", q.Page+1), h.link(q.address, "last", "page", last))
	}
	if q.Page > 1 {
		links = append(links, h.link(q.address, "prev", "page", q.Page-1), h.link(q.address, "first", "page", 1))
	}
	return strings.Join(links, ", ")
}

// repoAndTaskReader is for a path that names both a repository and a task.
func repoAndTaskReader(c *gin.Context) []access.Permission {
	return append(httpx.RepoReader(c), httpx.TaskReader(c)...)
}

type ruleToAllow struct {
	Rule    string `json:"rule" doc:"The rule or private_rule of one of evidence.flags"`
	Private bool   `json:"private,omitempty" doc:"Lets it reach private addresses. For admins of Handoff"`
}
