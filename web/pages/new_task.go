package pages

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

// newTaskHandlers serves the form that submits a task.
type newTaskHandlers struct {
	store     *store.Store
	tasks     *delegate.Tasks
	resources *resource.Service
	html      *Renderer
}

func (h *newTaskHandlers) route(routes *httpx.Routes) {
	routes.Get("/tasks/new", newTaskFormUser, h.showNewTask)
	routes.PostWithUploads("/tasks/new", newTaskSubmitter, h.submitTask)
	routes.Get("/tasks/new/agents", queriedRepoReader, h.showAgentOptions)
	routes.Get("/tasks/new/branches", queriedRepoReader, h.showBranchOptions)
}

// newTaskFormUser is for the form of a new task, which may start as a copy of another task.
func newTaskFormUser(c *gin.Context) []access.Permission {
	if original := c.Query("from"); original != "" {
		return []access.Permission{access.OnTask(original, store.Writer)}
	}
	return httpx.SignedIn(c)
}

// newTaskSubmitter is for sending that form, which may take its agent options and attachments from another task.
func newTaskSubmitter(c *gin.Context) (needed []access.Permission) {
	if original := c.PostForm("options_of"); original != "" {
		needed = append(needed, access.OnTask(original, store.Reader))
	}
	return append(needed, access.InRepository(c.PostForm("repository"), store.Writer))
}

// queriedRepoReader is for a route that names its repository in the query.
func queriedRepoReader(c *gin.Context) []access.Permission {
	return []access.Permission{access.InRepository(c.Query("repository"), store.Reader)}
}

type newTaskView struct {
	*form
	resource.Readiness
	ForAdmin bool
	// Original is the task that the form started as a copy of, if any.
	Original task.Task
	// Duplicates are open tasks that look like the same work, so this one was not started. Sending the form again
	// starts it anyway.
	Duplicates []task.Duplicate
}

// PlainGit returns the names of the plain git repositories on offer, with spaces between them.
func (v newTaskView) PlainGit() string {
	var names []string
	for _, repo := range v.Repositories {
		if !repo.OnGitHub() && slices.Contains(v.choices["repository"], repo.Name) {
			names = append(names, repo.Name)
		}
	}
	return strings.Join(names, " ")
}

// AgentOptions returns a picker with only the chosen agent. The page's script loads the others.
func (v newTaskView) AgentOptions() agentOptions {
	return agentOptions{Chosen: v.Value("custom_agent")}
}

func (h *newTaskHandlers) showNewTask(c *gin.Context) error {
	values := url.Values{}
	if id := c.Query("from"); id != "" {
		from, err := h.store.Task(c.Request.Context(), id)
		if err != nil {
			return err
		}
		values = url.Values{
			"repository":   {from.Repo},
			"prompt":       {from.Prompt},
			"model":        {from.Model},
			"effort":       {from.Effort},
			"engine":       {from.Engine},
			"custom_agent": {from.Agent},
		}
		if !from.OnDefaultBranch {
			values.Set("base_ref", from.BaseRef)
		}
		values.Set("options_of", from.ID)
		for _, a := range from.PromptAttachments {
			values.Add("keep", a.ID)
		}
		if from.PlanFirst() {
			values.Set("plan_first", "yes")
		}
		if from.WantsPullRequest {
			values.Set("create_pull_request", "on")
		}
	}
	return h.renderNewTask(c, newForm(c, "task", values))
}

func (h *newTaskHandlers) submitTask(c *gin.Context) error {
	original, err := h.originalTask(c, c.PostForm("options_of"))
	if err != nil {
		return err
	}
	kept, err := keptAttachments(c, h.store, original)
	if err != nil {
		return err
	}
	created, err := h.tasks.Submit(c.Request.Context(), httpx.VisitorOf(c).User, delegate.Submission{
		Repo:              c.PostForm("repository"),
		Prompt:            c.PostForm("prompt"),
		Attachments:       append(kept, httpx.UploadsOf(c)...),
		BaseRef:           c.PostForm("base_ref"),
		Model:             c.PostForm("model"),
		Effort:            c.PostForm("effort"),
		Engine:            c.PostForm("engine"),
		Agent:             c.PostForm("custom_agent"),
		CreatePullRequest: c.PostForm("create_pull_request") != "",
		Key:               c.PostForm(httpx.OnceField),
		AgentOptions:      original.AgentOptions,
		UnlessDuplicate:   c.PostForm("anyway") == "",
		PlanFirst:         map[string]*bool{"yes": new(true), "no": new(false)}[c.PostForm("plan_first")],
	})
	if held, ok := errors.AsType[*delegate.DuplicateError](err); ok {
		httpx.HoldBack(c)
		return h.renderNewTask(c, newForm(c, "task", c.Request.PostForm), held.Duplicates...)
	}
	if err != nil {
		refused := newForm(c, "task", nil)
		refused.refuse(c, err)
		return h.renderNewTask(c, refused)
	}
	httpx.Redirect(c, "/tasks/"+created.ID)
	return nil
}

// originalTask returns the task that the form is a copy of. With no ID, that is an empty one.
func (h *newTaskHandlers) originalTask(c *gin.Context, id string) (task.Task, error) {
	if id == "" {
		return task.Task{}, nil
	}
	return h.store.Task(c.Request.Context(), id)
}

func (h *newTaskHandlers) renderNewTask(c *gin.Context, f *form, duplicates ...task.Duplicate) error {
	configured, err := h.resources.LoadReadiness(c.Request.Context())
	if err != nil {
		return err
	}
	for _, repo := range configured.Repositories {
		// A chosen repository stays in the list even if it was just switched off, or the task could silently go to
		// another.
		if repo.Agent.Allowed || repo.Name == f.Value("repository") {
			f.choices["repository"] = append(f.choices["repository"], repo.Name)
		}
	}
	// Prefill the repository only if there is just one, because a browser hides the suggestions that do not match the
	// field's text.
	if known := f.choices["repository"]; len(known) == 1 && f.Value("repository") == "" && !f.Refused() {
		f.values.Set("repository", known[0])
	}
	for _, repo := range configured.Repositories {
		if repo.Rules.Model != "" { // A form that always named a model would override it.
			f.choices["model"] = []string{""}
		}
	}
	for _, m := range configured.Models {
		f.choices["model"] = append(f.choices["model"], m.Name())
	}
	f.choices["plan_first"] = []string{"", "yes", "no"}
	f.labels = map[string]map[string]string{
		"plan_first": {"": "As the repository is set", "yes": "Yes, wait for approval", "no": "No, edit at once"},
	}
	if slices.Contains(f.choices["model"], "") {
		f.labels["model"] = map[string]string{"": "As the repository is set"}
	}
	offerEfforts(f, "As the model is set")
	offerEngines(f, configured.Engines)
	original, err := h.originalTask(c, f.Value("options_of"))
	if err != nil {
		return err
	}
	view := newTaskView{
		Original:   original,
		form:       f,
		Readiness:  configured,
		ForAdmin:   httpx.VisitorOf(c).IsAdmin,
		Duplicates: duplicates,
	}
	return h.html.Page(c, f.status(), "new-task", "New task", view)
}
