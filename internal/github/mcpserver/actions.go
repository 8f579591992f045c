package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	workflowLine view = "id name path state"
	runLine      view = "id name title=display_title event status conclusion " +
		"branch=head_branch sha=head_sha attempt=run_attempt workflow_id created_at"
	jobLine view = "id run_id name status conclusion started_at completed_at"
	// maxLogs is how many job logs fit in one result.
	maxLogs = textBudget / github.LogExcerptSize
)

func actionsTools() []toolSpec {
	const lists = "list_workflows list_workflow_runs list_workflow_jobs list_workflow_run_artifacts"
	listParams := []param{
		required(choiceParam("method", lists)),
		stringParam("resource_id",
			"For runs, a workflow's ID or file name, or nothing for all. For jobs and artifacts, a run's ID"),
		{name: "workflow_runs_filter", fields: []param{
			stringParam("actor", ""),
			stringParam("branch", ""),
			stringParam("event", ""),
			stringParam("status", "A status or a conclusion"),
		}},
		{name: "workflow_jobs_filter", fields: []param{choiceParam("filter", "latest all")}},
	}
	return []toolSpec{
		{"actions_list", "List workflows, runs, or a run's jobs or artifacts.", paged(listParams...), listActions},
		{"actions_get", "Read a workflow, a run, or a job with its steps.", []param{
			required(choiceParam("method", "get_workflow get_workflow_run get_workflow_job")),
			required(stringParam("resource_id", "Its ID, or a workflow's file name")),
		}, getAction},
		{
			"get_job_logs",
			"Read a job's log, or those of a run's failed jobs: " +
				"the lines that lead up to the last error, or else the end.",
			[]param{
				numberParam("job_id", ""),
				numberParam("run_id", "With failed_only"),
				{name: "failed_only", kind: "boolean"},
				numberParam("tail_lines", ""),
				{name: "return_content", kind: "boolean", description: "The content is always returned"},
			},
			getJobLogs,
		},
	}
}

// resource returns the argument resource_id as one escaped path segment, with a leading slash.
func (t *toolCall) resource() (string, error) {
	id := strings.TrimPrefix(t.args["resource_id"], ".github/workflows/")
	if id == "" || strings.Contains(id, "/") || checkRef(id) != nil {
		return "", errors.New("resource_id must be an ID, or a workflow's file name")
	}
	return "/" + url.PathEscape(id), nil
}

func listActions(ctx context.Context, t *toolCall) (result, error) {
	id, err := t.resource()
	var l listing
	switch t.args["method"] {
	case "list_workflows":
		l = listing{path: "workflows", key: "workflows", view: workflowLine}
		err = nil
	case "list_workflow_runs":
		l = listing{
			path:  "workflows" + id + "/runs",
			query: t.query("actor", "branch", "event", "status"),
			key:   "workflow_runs",
			view:  runLine,
		}
		if t.args["resource_id"] == "" {
			l.path = "runs"
			err = nil
		}
	case "list_workflow_jobs":
		l = listing{path: "runs" + id + "/jobs", query: t.query("filter"), key: "jobs", view: jobLine}
	default:
		l = listing{
			path: "runs" + id + "/artifacts",
			key:  "artifacts",
			view: "id name size_in_bytes expired created_at",
		}
	}
	if err != nil {
		return nil, err
	}
	l.path = t.repoPath("/actions/" + l.path)
	l.summary = "total_count"
	return t.list(ctx, l)
}

func getAction(ctx context.Context, t *toolCall) (result, error) {
	id, err := t.resource()
	switch {
	case err != nil:
		return nil, err
	case t.args["method"] == "get_workflow":
		return t.fetchObject(ctx, "/actions/workflows"+id, nil, workflowLine)
	case t.args["method"] == "get_workflow_run":
		return t.fetchObject(ctx, "/actions/runs"+id, nil,
			runLine+" path actor=actor.login pull_requests=pull_requests.number url=html_url")
	}
	response, _, err := t.fetch(ctx, t.repoPath("/actions/jobs"+id), nil)
	job := jobLine.of(response, textBudget)
	job["steps"] = view("number name status conclusion").ofAll(lookUp(response, "steps"), textBudget)
	return job, err
}

func getJobLogs(ctx context.Context, t *toolCall) (result, error) {
	if t.args["failed_only"] == "true" && t.args["run_id"] != "" {
		return t.failedLogs(ctx, t.args["run_id"])
	}
	if t.args["job_id"] == "" {
		return nil, errors.New("give job_id, or run_id with failed_only")
	}
	log, err := t.logTail(ctx, t.number("job_id"))
	return result{"job_id": t.number("job_id"), "text": log}, err
}

// logTail returns the excerpt of a job's log, cut to its last tail_lines lines if the call gives that argument.
func (t *toolCall) logTail(ctx context.Context, job int64) (string, error) {
	log, err := t.reader.JobLog(ctx, job)
	lines := strings.Split(untrusted.Visible(log), "\n")
	if tail := t.number("tail_lines"); tail > 0 && tail < int64(len(lines)) {
		lines = lines[len(lines)-int(tail):]
	}
	return strings.Join(lines, "\n"), err
}

// failedLogs returns the failed jobs of a workflow run, with the logs of the first few.
func (t *toolCall) failedLogs(ctx context.Context, run string) (result, error) {
	var failed []any
	for page := 1; ; {
		response, next, err := t.fetch(ctx, t.repoPath("/actions/runs/"+run+"/jobs"),
			url.Values{"page": {strconv.Itoa(page)}, "per_page": {strconv.Itoa(github.MaxPageSize)}})
		if err != nil {
			return nil, err
		}
		jobs, _ := lookUp(response, "jobs").([]any)
		for _, job := range jobs {
			if conclusion := textAt(job, "conclusion"); conclusion == "failure" || conclusion == "timed_out" {
				failed = append(failed, job)
			}
		}
		if next <= page {
			break
		}
		page = next
	}
	var logs strings.Builder
	for _, job := range failed[:min(len(failed), maxLogs)] {
		id, _ := strconv.ParseInt(fmt.Sprint(lookUp(job, "id")), 10, 64)
		log, err := t.logTail(ctx, id)
		if github.IsUnavailable(err) {
			log = "(the log has expired, or the token may not read it)"
		} else if err != nil {
			return nil, err
		}
		fmt.Fprintf(&logs, "== job %d ==\n%s\n", id, log)
	}
	if len(failed) > maxLogs {
		t.note("Only the first %d logs are shown; ask for the others by job_id.", maxLogs)
	}
	return result{"failed_jobs": view("id name conclusion").ofAll(failed, textBudget), "text": logs.String()}, nil
}
