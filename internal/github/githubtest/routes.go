package githubtest

import (
	"net/http"
	"net/url"
	"strings"
)

const (
	apiPrefix   = "/api/v3"
	graphQLPath = "/api/graphql"
	repoPath    = "/repos/{owner}/{repo}"
	issuePath   = repoPath + "/issues/{issue_number}"
	pullPath    = repoPath + "/pulls/{pull_number}"

	workflowPath = repoPath + "/actions/workflows/{workflow_id}"
	runPath      = repoPath + "/actions/runs/{run_id}"
	// contentsPath is the only path whose last value can be empty or contain slashes.
	contentsPath = repoPath + "/contents/{path}"
)

// route is one operation, with its path spelled as in GitHub's OpenAPI description.
type route struct {
	method, path string
	needs        Permission
	handle       func(*call) reply
}

// routes are tried in order: GitHub's paths overlap in ways that http.ServeMux refuses.
var routes = []route{
	{http.MethodGet, "/user", None, getViewer},
	{http.MethodGet, "/advisories", None, listAdvisories},
	{http.MethodGet, "/user/repos", None, listOwnRepos},
	{http.MethodGet, "/user/installations", None, listOwnInstallations},
	{http.MethodGet, "/user/installations/{installation_id}/repositories", None, listGrantedRepos},
	{http.MethodGet, "/installation/repositories", None, listInstalledRepos},
	{http.MethodGet, "/users/{username}", None, getUser},
	{http.MethodGet, "/orgs/{org}/teams/{team_slug}/members", None, listTeamMembers},
	{http.MethodPost, "/app-manifests/{code}/conversions", None, convertManifest},
	{http.MethodGet, "/app/installations", None, listInstallations},
	{http.MethodPost, "/app/installations/{installation_id}/access_tokens", None, createToken},
	{http.MethodGet, repoPath + "/installation", None, getInstallation},

	{http.MethodGet, repoPath, Read, getRepo},
	{http.MethodPatch, repoPath, Admin, editRepo},
	{http.MethodGet, repoPath + "/collaborators/{username}/permission", Write, getPermission},
	{http.MethodGet, repoPath + "/collaborators/{username}", Write, checkCollaborator},
	{http.MethodGet, repoPath + "/labels/{name}", Read, getLabel},
	{http.MethodPost, repoPath + "/labels", Write, createLabel},
	{http.MethodGet, repoPath + "/copilot/cloud-agent/configuration", Write, getCopilotSettings},

	{http.MethodGet, repoPath + "/issues", Read, listIssues},
	{http.MethodPost, repoPath + "/issues", Read, createIssue},
	{http.MethodGet, repoPath + "/issues/comments/{comment_id}", Read, getComment},
	{http.MethodPatch, repoPath + "/issues/comments/{comment_id}", Read, editComment},
	{http.MethodDelete, repoPath + "/issues/comments/{comment_id}", Read, deleteComment},
	{http.MethodPost, repoPath + "/issues/comments/{comment_id}/reactions", Read, reactToComment},
	{http.MethodGet, issuePath, Read, getIssue},
	{http.MethodPatch, issuePath, Read, editIssue},
	{http.MethodPost, issuePath + "/assignees", Read, addAssignees},
	{http.MethodDelete, issuePath + "/assignees", Write, removeAssignees},
	{http.MethodGet, issuePath + "/events", Read, listEvents},
	{http.MethodGet, issuePath + "/comments", Read, listComments},
	{http.MethodPost, issuePath + "/comments", Read, createComment},
	{http.MethodGet, issuePath + "/reactions", Read, listReactions},
	{http.MethodPost, issuePath + "/reactions", Read, createReaction},
	{http.MethodGet, issuePath + "/labels", Read, listIssueLabels},
	{http.MethodPost, issuePath + "/labels", Write, addIssueLabels},
	{http.MethodDelete, issuePath + "/labels/{name}", Write, removeIssueLabel},
	{http.MethodGet, issuePath + "/sub_issues", Read, listSubIssues},
	{http.MethodGet, issuePath + "/parent", Read, getParent},

	{http.MethodGet, repoPath + "/pulls", Read, listPulls},
	{http.MethodPost, repoPath + "/pulls", Write, createPull},
	{http.MethodGet, pullPath, Read, getPull},
	{http.MethodPatch, pullPath, Write, editPull},
	{http.MethodPut, pullPath + "/merge", Write, mergePull},
	{http.MethodGet, pullPath + "/files", Read, listPullFiles},
	{http.MethodGet, pullPath + "/commits", Read, listPullCommits},
	{http.MethodGet, pullPath + "/reviews", Read, listReviews},
	{http.MethodPost, pullPath + "/reviews", Read, createReview},
	{http.MethodPut, pullPath + "/reviews/{review_id}/dismissals", Write, dismissReview},
	{http.MethodGet, pullPath + "/reviews/{review_id}", Read, getReview},
	{http.MethodGet, repoPath + "/pulls/comments/{comment_id}", Read, getReviewComment},
	{http.MethodGet, pullPath + "/comments", Read, listReviewComments},
	{http.MethodPost, pullPath + "/comments", Read, createReviewComment},
	{http.MethodPost, pullPath + "/comments/{comment_id}/replies", Read, createReviewReply},
	{http.MethodPost, repoPath + "/pulls/comments/{comment_id}/reactions", Read, reactToReviewComment},
	{http.MethodPost, pullPath + "/requested_reviewers", Write, requestReviewers},

	{http.MethodPost, repoPath + "/rulesets", Admin, createRuleset},
	{http.MethodDelete, repoPath + "/rulesets/{ruleset_id}", Admin, deleteRuleset},
	{http.MethodGet, repoPath + "/rules/branches/{branch}", Read, listRules},
	{http.MethodGet, repoPath + "/branches/{branch}", Read, getBranch},
	{http.MethodGet, repoPath + "/branches/{branch}/protection", Read, getProtection},
	{http.MethodGet, repoPath + "/commits/{ref}/check-runs", Read, listCheckRuns},
	{http.MethodGet, repoPath + "/check-runs/{check_run_id}/annotations", Read, listAnnotations},
	{http.MethodGet, repoPath + "/commits/{ref}/statuses", Read, listStatuses},
	{http.MethodPost, repoPath + "/statuses/{sha}", Write, createStatus},
	{http.MethodGet, repoPath + "/actions/workflows", Read, listWorkflows},
	{http.MethodGet, repoPath + "/actions/jobs/{job_id}/logs", Read, redirectToLog},
	{http.MethodGet, repoPath + "/commits/{ref}/status", Read, getCombinedStatus},

	{http.MethodGet, workflowPath, Read, getWorkflow},
	{http.MethodGet, workflowPath + "/runs", Read, listWorkflowRuns},
	{http.MethodGet, repoPath + "/actions/runs", Read, listWorkflowRuns},
	{http.MethodGet, runPath, Read, getWorkflowRun},
	{http.MethodGet, runPath + "/jobs", Read, listJobs},
	{http.MethodGet, runPath + "/artifacts", Read, listArtifacts},
	{http.MethodGet, repoPath + "/actions/jobs/{job_id}", Read, getJob},
	{http.MethodPost, repoPath + "/actions/jobs/{job_id}/rerun", Write, rerunJob},
	{http.MethodPost, runPath + "/rerun", Write, rerunWorkflow},
	{http.MethodPost, runPath + "/rerun-failed-jobs", Write, rerunFailedJobs},
	{http.MethodGet, repoPath + "/actions/permissions/workflow", Admin, getWorkflowPermissions},

	{http.MethodPost, repoPath + "/git/blobs", Write, createBlob},
	{http.MethodPost, repoPath + "/git/trees", Write, createTree},
	{http.MethodPost, repoPath + "/git/commits", Write, createCommit},

	{http.MethodGet, contentsPath, Read, getContents},
	{http.MethodGet, repoPath + "/commits", Read, listCommits},
	{http.MethodGet, repoPath + "/commits/{ref}", Read, getCommit},
	{http.MethodGet, repoPath + "/branches", Read, listBranches},
	{http.MethodGet, repoPath + "/tags", Read, listTags},
	{http.MethodGet, "/search/code", None, searchCode},
	{http.MethodGet, "/search/issues", None, searchIssues},

	{http.MethodGet, repoPath + "/code-scanning/alerts", Write, listCodeAlerts},
	{http.MethodGet, repoPath + "/code-scanning/alerts/{alert_number}", Write, getCodeAlert},
	{http.MethodGet, repoPath + "/secret-scanning/alerts", Write, listSecretAlerts},
	{http.MethodGet, repoPath + "/secret-scanning/alerts/{alert_number}", Write, getSecretAlert},
}

func (r route) takesJWT() bool {
	return strings.HasPrefix(r.path, "/app/") || r.path == repoPath+"/installation"
}

// isOpen reports whether a path needs no credential.
func isOpen(path string) bool {
	return strings.HasPrefix(path, apiPrefix+"/app-manifests/") || strings.HasPrefix(path, apiPrefix+"/users/")
}

// findRoute returns the route of a request, and sets the request's path values.
func findRoute(req *http.Request) (route, bool) {
	segments := strings.Split(strings.TrimPrefix(req.URL.EscapedPath(), apiPrefix), "/")
	for _, candidate := range routes {
		if values, fits := candidate.match(req.Method, segments); fits {
			for name, value := range values {
				req.SetPathValue(name, value)
			}
			return candidate, true
		}
	}
	return route{}, false
}

func (r route) match(method string, segments []string) (map[string]string, bool) {
	pattern := strings.Split(r.path, "/")
	if last := len(pattern) - 1; r.path == contentsPath && len(segments) >= last {
		segments = append(segments[:last:last], "/"+strings.Join(segments[last:], "/"))
	}
	if method != r.method || len(pattern) != len(segments) {
		return nil, false
	}
	values := map[string]string{}
	for i, want := range pattern {
		got, err := url.PathUnescape(segments[i])
		if name := strings.Trim(want, "{}"); err == nil && name != want && got != "" {
			values[name] = got
		} else if got != want {
			return nil, false
		}
	}
	return values, true
}
