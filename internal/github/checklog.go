package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/untrusted"
)

// downloads fetches logs. It sends no token, because a log's URL is signed and on another host.
var downloads = &http.Client{Timeout: 3 * time.Minute}

const actionsSlug = "github-actions"

// logLag is how long after a job's end GitHub may still be storing its log.
const logLag = time.Minute

// ErrLogNotReady means that a job has only just ended, and that GitHub does not have its log yet.
var ErrLogNotReady = errors.New("GitHub has not stored the job's log yet")

var jobInURL = lazyregexp.New(`/actions/runs/\d+/job/(\d+)`)

// CheckLog returns at most about 12 kB of a failed check's output, which may be empty. The check must come straight
// from Checks: serialising a Check drops the fields that say where its output is.
func (c *Client) CheckLog(ctx context.Context, repo string, check Check) (string, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return "", err
	}
	if check.CouldNotStart() {
		return fmt.Sprintf("GitHub could not run %s, or a part of it, so no job has a log. Usually the file is not a "+
			"valid workflow, or it uses an action or a workflow that is missing or not allowed.",
			check.workflow.Path), nil
	}
	if check.run == nil {
		return check.status.GetDescription(), nil
	}
	if check.run.App.GetSlug() == actionsSlug {
		log, err := r.jobLog(ctx, check.jobID())
		err = r.classify(err, "downloading the log of %s in %s", check.Name, r)
		if refused(err, http.StatusNotFound) && time.Since(check.run.GetCompletedAt().Time) < logLag {
			return "", ErrLogNotReady
		}
		// Fall back to the run's own output if there is no log. A log may have expired or be unreadable with this
		// token, and a job that never started has none.
		if log != "" || (err != nil && !IsUnavailable(err)) {
			return log, err
		}
	}
	return r.runOutput(ctx, check.run)
}

// jobID returns the ID of the check's Actions job. It prefers the ID in the run's link. The check run's own ID is the
// same in practice, but GitHub does not promise that.
func (c Check) jobID() int64 {
	if match := jobInURL.FindStringSubmatch(cmp.Or(c.run.GetDetailsURL(), c.URL)); match != nil {
		if id, err := strconv.ParseInt(match[1], 10, 64); err == nil {
			return id
		}
	}
	return c.RunID
}

func (r repoClient) jobLog(ctx context.Context, job int64) (string, error) {
	// GetWorkflowJobLogs bypasses the HTTP client, so the client's timeout does not apply.
	requestCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	location, resp, err := r.api.Actions.GetWorkflowJobLogs(requestCtx, r.owner, r.name, job, 1)
	if err != nil && resp != nil && resp.StatusCode >= http.StatusBadRequest {
		err = gh.CheckResponse(resp.Response) // go-github's own error hides the status.
	}
	if err != nil {
		return "", err
	}
	return downloadLog(ctx, location)
}

func downloadLog(ctx context.Context, location *url.URL) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return "", err
	}
	resp, err := downloads.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // Keep the signed URL out of the error.
	}
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if err := gh.CheckResponse(resp); err != nil {
		return "", err
	}
	return failureExcerpt(resp.Body)
}

// runOutput returns a check run's summary, its first annotations and the end of its text. The first two are limited to
// a third of the excerpt each, so that no part crowds out the others.
func (r repoClient) runOutput(ctx context.Context, run *gh.CheckRun) (string, error) {
	output := run.GetOutput()
	var annotations []*gh.CheckRunAnnotation
	if output.GetAnnotationsCount() > 0 {
		var err error
		annotations, _, err = r.api.Checks.ListCheckRunAnnotations(ctx, r.owner, r.name, run.GetID(),
			&gh.ListOptions{PerPage: MaxPageSize})
		err = r.classify(err, "listing the annotations of %s in %s", run.GetName(), r)
		if err != nil && !IsUnavailable(err) {
			return "", err
		}
	}
	const share = LogExcerptSize / 3
	var notes strings.Builder
	for _, a := range annotations {
		fmt.Fprintf(&notes, "%s:%d: %s: %s\n", a.GetPath(), a.GetStartLine(), a.GetAnnotationLevel(), a.GetMessage())
	}
	summary := paragraphs(output.GetTitle(), output.GetSummary())
	head := paragraphs(untrusted.FirstBytes(summary, share), untrusted.FirstBytes(notes.String(), share))
	return paragraphs(head, lastLines(paragraphs(output.GetText()), LogExcerptSize-len(head))), nil
}

// paragraphs joins the non-empty parts with blank lines, after removing terminal escape codes.
func paragraphs(parts ...string) string {
	var kept []string
	for _, part := range parts {
		part = strings.TrimSpace(terminalCodes.ReplaceAllString(part, ""))
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "\n\n")
}
