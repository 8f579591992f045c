package githubtest

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"time"
)

// ActionsApp is the app ID of GitHub Actions.
const ActionsApp = 15368

// CodeScanningApp is the ID of the app whose check run sums up a commit's code scanning.
const CodeScanningApp = 57789

// CheckRun is a check run on a commit.
type CheckRun struct {
	Name string
	// Conclusion is success, failure, skipped, cancelled and so on. Empty means still in progress.
	Conclusion string
	// Waiting means that an unfinished job waits for a person to approve its environment.
	Waiting bool
	// AppID defaults to ActionsApp. Only that app's runs have a job and a log.
	AppID int64
	// Log is served as it is. Empty means that it has expired.
	Log                  string
	Title, Summary, Text string
	Annotations          []Annotation
	// Artifacts names the artifacts that its workflow run uploaded.
	Artifacts []string
}

// Annotation is a failure that a check run found at a line.
type Annotation struct {
	Path    string
	Line    int
	Message string
}

type checkRun struct {
	CheckRun
	repo *Repo
	// parent is nil outside Actions.
	parent         *WorkflowRun
	id, job        int64
	sha, logSecret string
	started, ended time.Time
	// replaced is set by a rerun, after which listings show only the new attempt.
	replaced bool
}

// checkRuns is a repository's check runs, oldest first.
type checkRuns []*checkRun

type workflow struct {
	repo        *Repo
	id          int64
	path, state string
}

// AddCheckRun reports a new run on a commit, in a suite of its own, and returns its ID. In Actions, it is the only job
// of a workflow run with the same ID, and check runs of one name belong to one workflow. See also StartWorkflow.
func (r *Repo) AddCheckRun(sha string, run CheckRun) int64 {
	r.server.mu.Lock()
	defer r.server.unlock()
	return r.addCheckRun(sha, run).id
}

// FinishCheckRun concludes the run with that ID.
func (r *Repo) FinishCheckRun(id int64, conclusion, log string) {
	r.server.mu.Lock()
	defer r.server.unlock()
	for _, run := range r.runs {
		if run.id == id {
			run.finish(conclusion, log)
		}
	}
}

func (run *checkRun) finish(conclusion, log string) {
	run.Conclusion = conclusion
	run.Log = log
	run.announce()
	if run.parent != nil {
		run.parent.jobEnded(run)
	}
}

// WithholdLogs makes every job's log answer 404, as a log does until GitHub has stored it.
func (r *Repo) WithholdLogs(withheld bool) {
	r.server.mu.Lock()
	defer r.server.unlock()
	r.logsWithheld = withheld
}

// CheckRuns returns the runs on a commit, oldest first.
func (r *Repo) CheckRuns(sha string) []CheckRun {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	return r.runs.snapshotsOn(sha)
}

func (runs checkRuns) snapshotsOn(sha string) []CheckRun {
	return each(runs.on(sha), func(run *checkRun) CheckRun { return run.CheckRun })
}

// AddWorkflow lists a workflow, such as .github/workflows/ci.yml, as active or disabled_manually. It never runs.
func (r *Repo) AddWorkflow(path, state string) {
	r.server.mu.Lock()
	defer r.server.unlock()
	r.addWorkflow(path, state)
}

func (r *Repo) addWorkflow(path, state string) {
	r.workflows = append(r.workflows, workflow{r, r.server.nextID(), path, state})
}

func (runs checkRuns) on(sha string) []*checkRun {
	return filter(runs, func(run *checkRun) bool { return run.sha == sha })
}

func (r *Repo) addCheckRun(sha string, report CheckRun) *checkRun {
	report.AppID = cmp.Or(report.AppID, ActionsApp)
	if report.AppID != ActionsApp {
		return r.reportCheckRun(r.server.nextID(), sha, nil, report)
	}
	parent := r.addWorkflowRun(sha, Workflow{Path: ".github/workflows/" + report.Name + ".yml"})
	return r.reportCheckRun(parent.ID, sha, parent, report)
}

func (r *Repo) reportCheckRun(id int64, sha string, parent *WorkflowRun, report CheckRun) *checkRun {
	run := &checkRun{
		parent:    parent,
		CheckRun:  report,
		repo:      r,
		id:        id,
		job:       r.server.nextID(),
		sha:       sha,
		logSecret: rand.Text(),
		started:   r.server.now(),
	}
	r.runs = append(r.runs, run)
	run.announce()
	return run
}

func (run *checkRun) announce() {
	r := run.repo
	app := r.server.account(run.slug() + "[bot]")
	if run.Conclusion == "" {
		r.emit(app, "check_run", object{"action": "created", "check_run": run.json()})
		return
	}
	run.ended = r.server.now()
	r.emit(app, "check_run", object{"action": "completed", "check_run": run.json()})
}

func (run *checkRun) status() string {
	switch {
	case run.Conclusion != "":
		return "completed"
	case run.Waiting:
		return "waiting"
	}
	return "in_progress"
}

// suite returns the ID of the run's check suite, which is also that of its workflow run.
func (run *checkRun) suite() int64 {
	if run.parent == nil {
		return run.id
	}
	return run.parent.ID
}

func (run *checkRun) pageURL() string {
	return fmt.Sprintf("%s/actions/runs/%d/job/%d", run.repo.URL, run.suite(), run.job)
}

func (run *checkRun) slug() string {
	switch run.AppID {
	case ActionsApp:
		return "github-actions"
	case CodeScanningApp:
		return "github-advanced-security"
	}
	return "app-" + strconv.FormatInt(run.AppID, 10)
}

func (run *checkRun) json() object {
	r := run.repo
	app := identified(run.AppID, object{
		"slug": run.slug(), "name": run.slug(), "owner": r.server.userJSON(r.owner.Login),
		"description": nil, "permissions": object{}, "events": []string{},
	})
	fill(fill(app, r.created, "created_at updated_at"), r.server.URL, "html_url external_url")
	side := func(branch, sha string) object {
		return object{
			"ref":  branch,
			"sha":  sha,
			"repo": object{"id": r.id, "url": r.apiURL(""), "name": path.Base(r.Name)},
		}
	}
	pulls := filter(r.issues, func(i *issue) bool { return i.pull != nil && i.open() && i.pull.headSHA == run.sha })
	return fill(identified(run.id, object{
		"name": run.Name, "head_sha": run.sha, "status": run.status(), "conclusion": orNull(run.Conclusion), "app": app,
		"started_at": run.started, "completed_at": orNull(run.ended), "external_id": "",
		"url": r.apiURL("/check-runs/%d", run.id), "check_suite": object{"id": run.suite()},
		"output": object{
			"title":             orNull(run.Title),
			"summary":           orNull(run.Summary),
			"text":              orNull(run.Text),
			"annotations_count": len(run.Annotations),
			"annotations_url":   r.apiURL("/check-runs/%d/annotations", run.id),
		},
		"pull_requests": each(pulls, func(i *issue) object {
			p := i.pull
			return object{
				"id":     p.id,
				"number": i.number,
				"url":    r.apiURL("/pulls/%d", i.number),
				"head":   side(p.head, p.headSHA),
				"base":   side(p.base, p.baseSHA),
			}
		}),
	}), run.pageURL(), "html_url details_url")
}

// atCommit calls answer with the commit that the named path value refers to.
func (c *call) atCommit(name string, answer func(sha string) reply) reply {
	sha, err := c.repo.Head(c.PathValue(name))
	if err != nil {
		return refuse(http.StatusUnprocessableEntity, "No commit found for SHA: "+c.PathValue(name))
	}
	return answer(sha)
}

func listCheckRuns(c *call) reply {
	return c.atCommit("ref", func(sha string) reply {
		runs := filter(c.repo.runs.on(sha), func(run *checkRun) bool { return !run.replaced })
		slices.Reverse(runs)
		return ok(object{"total_count": len(runs), "check_runs": each(pageOf(c, runs), (*checkRun).json)})
	})
}

func listAnnotations(c *call) reply {
	for _, run := range c.repo.runs {
		if c.pathHasID("check_run_id", run.id) {
			return ok(each(pageOf(c, run.Annotations), func(a Annotation) object {
				return fill(object{
					"path": a.Path, "start_line": a.Line, "end_line": a.Line, "message": a.Message,
					"annotation_level": "failure", "blob_href": c.repo.URL,
				}, nil, "start_column end_column title raw_details")
			}))
		}
	}
	return notFound
}

func redirectToLog(c *call) reply {
	run := c.repo.runs.job(c.PathValue("job_id"))
	switch {
	case run == nil || run.AppID != ActionsApp:
		return notFound
	case run.Log == "":
		return refuse(http.StatusGone, "Gone")
	}
	c.header.Set("Location", fmt.Sprintf("%s/_logs/%d/log.txt?sig=%s", c.repo.URL, run.job, run.logSecret))
	return reply{status: http.StatusFound}
}
