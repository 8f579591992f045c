package client

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/task"
)

const tasksPerPage = 100

// Task is the part of the API's task that commands show.
type Task struct {
	ID, Name, State, Reason, Summary string
	Phase                            task.Phase
	URL                              string `json:"html_url"`
	Creator, Repository              struct{ Name string }
	BaseRef                          string    `json:"base_ref"`
	HeadRef                          string    `json:"head_ref"`
	UpdatedAt                        time.Time `json:"updated_at"`
	Issue                            Link
	PullRequest                      Link `json:"pull_request"`
	Question                         struct {
		ID, Text, Tool string
		Choices        []string
		Arguments      json.RawMessage
	}
	HeldPush struct {
		Commit  string
		Reasons []string
	} `json:"held_push"`
	Escalation struct {
		Reason   string
		NextStep string `json:"next_step"`
		IssueURL string `json:"issue_url"`
	}
	Evidence struct {
		Verified bool
		Pending  bool
		Reason   string
		Checks   []task.CheckResult
		Flags    []task.Flag
		Findings []Finding
		Tools    []struct{ Label, State, Detail string }
		NewTests struct{ Detail string } `json:"new_tests"`
	}
	Plan struct {
		State, Text string
		Revision    int
	}
	Warnings []struct{ Message, URL string }
	Usage    Usage
	Sessions []struct{ Prompt string }

	whole json.RawMessage
}

// Link is an issue or a pull request, or zero if there is none.
type Link struct {
	Number int
	URL    string
}

// UnmarshalJSON decodes the fields, and also keeps the raw JSON for MarshalJSON.
func (t *Task) UnmarshalJSON(data []byte) error {
	type fields Task
	*t = Task{whole: append(json.RawMessage{}, data...)}
	return json.Unmarshal(data, (*fields)(t))
}

// MarshalJSON returns the task as the server gave it, with fields that this client does not know.
func (t Task) MarshalJSON() ([]byte, error) { return t.whole, nil }

// Submission is a new task. HeadRef names an existing branch to work on.
type Submission struct {
	Prompt            string `json:"prompt"`
	BaseRef           string `json:"base_ref,omitempty"`
	HeadRef           string `json:"head_ref,omitempty"`
	Model             string `json:"model,omitempty"`
	Effort            string `json:"effort,omitempty"`
	Engine            string `json:"engine,omitempty"`
	Agent             string `json:"custom_agent,omitempty"`
	CreatePullRequest bool   `json:"create_pull_request"`
	PlanFirst         *bool  `json:"plan_first,omitempty"`

	Attachments []attachment.Upload `json:"attachments,omitempty"`
}

func taskPath(id string) string { return "/agents/tasks/" + url.PathEscape(id) }

func repositoryTasksPath(repo string) string { return "/agents/repos/" + repo + "/tasks" }

// Submit starts a task.
func (c *Client) Submit(ctx context.Context, repo Repository, s Submission) (t Task, err error) {
	err = c.post(ctx, repositoryTasksPath(repo.Name), s, &t)
	return t, err
}

// Task returns the task with the given full ID.
func (c *Client) Task(ctx context.Context, id string) (t Task, err error) {
	err = c.get(ctx, taskPath(id), &t)
	return t, err
}

// Filter narrows a listing. Its zero value lets every task through.
type Filter struct {
	Repo   string
	States []string
	Since  time.Time
}

// Tasks yields tasks, newest first, and fetches each page as it is needed. It stops after yielding an error.
func (c *Client) Tasks(ctx context.Context, filter Filter) iter.Seq2[Task, error] {
	// Sort by creation. Sorted by update, a task that changed would move between pages.
	path := "/agents/tasks"
	query := url.Values{"sort": {"created_at"}, "per_page": {strconv.Itoa(tasksPerPage)}}
	if len(filter.States) > 0 {
		query.Set("state", strings.Join(filter.States, ","))
	}
	if !filter.Since.IsZero() {
		query.Set("since", filter.Since.UTC().Format(time.RFC3339))
	}
	var err error
	if filter.Repo != "" {
		path = repositoryTasksPath(filter.Repo)
		err = checkRepositoryName(filter.Repo)
	}
	return func(yield func(Task, error) bool) {
		seen := map[string]bool{} // A new task shifts the pages, so a task can appear twice.
		for page := 1; err == nil; page++ {
			var list struct{ Tasks []Task }
			query.Set("page", strconv.Itoa(page))
			err = c.get(ctx, path+"?"+query.Encode(), &list)
			if err != nil {
				break
			}
			for _, t := range list.Tasks {
				if !seen[t.ID] && !yield(t, nil) {
					return
				}
				seen[t.ID] = true
			}
			if len(list.Tasks) < tasksPerPage {
				return
			}
		}
		yield(Task{}, err)
	}
}

var (
	wholeID  = lazyregexp.New(`(?:^|/tasks/)([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:$|[/?#])`)
	idPrefix = lazyregexp.New(`^[0-9a-f][0-9a-f-]{3,34}$`)
)

// Find returns the task that a reference names: an ID, a prefix of an ID, or a URL.
func (c *Client) Find(ctx context.Context, reference string) (Task, error) {
	wanted := strings.ToLower(reference)
	if parts := wholeID.FindStringSubmatch(wanted); parts != nil {
		return c.Task(ctx, parts[1])
	}
	if !idPrefix.MatchString(wanted) {
		return Task{}, fmt.Errorf(
			"%q is not a task's URL, its ID, or the first 4 or more characters of that; see handoff task list",
			reference,
		)
	}
	var ids []string
	for t, err := range c.Tasks(ctx, Filter{}) {
		if err != nil {
			return t, err
		}
		if strings.HasPrefix(t.ID, wanted) {
			ids = append(ids, t.ID)
		}
	}
	switch len(ids) {
	case 0:
		return Task{}, fmt.Errorf("no task's ID starts with %s; see handoff task list", wanted)
	case 1:
		return c.Task(ctx, ids[0])
	}
	return Task{}, fmt.Errorf("%s is the start of %d IDs: %s", wanted, len(ids), strings.Join(ids, ", "))
}

// Finding is a problem that a tool sees in a task's change, or saw before it was fixed.
type Finding struct {
	task.Finding
	Label, State string
}
