package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"

	"github.com/handoff/handoff/internal/untrusted"
)

// downloads carries no token: a log's address is signed, and on another host.
var downloads = &http.Client{Timeout: 3 * time.Minute}

const actionsSlug = "github-actions"

var jobInURL = regexp.MustCompile(`/actions/runs/\d+/job/(\d+)`)

// CheckLog returns about 12 kB at most of what a check said about its failure. It may be empty.
// The check must come straight from Checks: one that was serialised has lost its source.
func (c *Client) CheckLog(ctx context.Context, repo string, check Check) (string, error) {
	r, err := c.in(repo)
	if err != nil {
		return "", err
	}
	if check.run == nil {
		return check.status.GetDescription(), nil
	}
	if check.run.App.GetSlug() == actionsSlug {
		log, err := r.jobLog(ctx, check.jobID())
		err = r.classify(err, "downloading the log of %s in %s", check.Name, r)
		// A log can have expired or be closed to this token, and a job that never started has none.
		if log != "" || (err != nil && !IsUnavailable(err)) {
			return log, err
		}
	}
	return r.runOutput(ctx, check.run)
}

// jobID prefers the run's link to its ID, which equals the job's in practice but not by contract.
func (c Check) jobID() int64 {
	if match := jobInURL.FindStringSubmatch(cmp.Or(c.run.GetDetailsURL(), c.URL)); match != nil {
		if id, err := strconv.ParseInt(match[1], 10, 64); err == nil {
			return id
		}
	}
	return c.RunID
}

func (r repoClient) jobLog(ctx context.Context, job int64) (string, error) {
	// This call goes around the HTTP client and its timeout.
	asking, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	location, answer, err := r.api.Actions.GetWorkflowJobLogs(asking, r.owner, r.name, job, 1)
	if err != nil && answer != nil && answer.StatusCode >= http.StatusBadRequest {
		err = gh.CheckResponse(answer.Response) // go-github's own error hides the status.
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
		err = failure.Err // Leave out the signed address.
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

// runOutput gives the summary, the first annotations and the end of the text, so none crowds out the rest.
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
	head := paragraphs(untrusted.FirstBytes(paragraphs(output.GetTitle(), output.GetSummary()), share),
		untrusted.FirstBytes(notes.String(), share))
	return paragraphs(head, lastLines(paragraphs(output.GetText()), LogExcerptSize-len(head))), nil
}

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
