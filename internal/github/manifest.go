package github

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/handoff/handoff/internal/fault"
)

// appPermissions is what a new App asks for.
var appPermissions = map[string]string{
	"metadata":               "read",  // People's permissions, and rulesets.
	"contents":               "write", // Fetching, and pushing a task's branch.
	"pull_requests":          "write", // Opening and describing them, reading reviews, asking for reviewers.
	"issues":                 "write", // Triggers, replies, reactions and escalations.
	"checks":                 "read",  // Reading a commit's check runs.
	"statuses":               "read",  // Reading a commit's statuses.
	"actions":                "write", // Reading a job's log, and rerunning a job that was cut short.
	"workflows":              "write", // Pushing a change below .github/workflows.
	"administration":         "read",  // Whether workflows get a token that writes, and classic branch protection.
	"security_events":        "read",  // Code scanning alerts on a task's pull request.
	"secret_scanning_alerts": "read",  // The optional toolset for those alerts.
	"members":                "read",  // Asking a team for review, and hearing that somebody lost access.
}

// appEvents are the webhooks that a new App subscribes to. Every App also gets installation and
// github_app_authorization without asking.
var appEvents = []string{
	"issues",
	"issue_comment",
	"pull_request",
	"pull_request_review",
	"pull_request_review_comment",
	"pull_request_review_thread",
	"check_run",
	"workflow_run",
	"status",
	"member",
	"repository",
}

// ManifestOptions are the choices for a new App.
type ManifestOptions struct {
	// Webhook must be off if GitHub cannot reach Handoff, as on localhost, because GitHub then refuses the manifest.
	Webhook bool
	// Public lets any account install the App and sign in to it. Otherwise only its owner and the owner's members can.
	Public bool
}

// ManifestForm returns the form that creates the App: the URL to which a browser must POST, and the value of the field
// "manifest". With no org, the App belongs to the person.
func (c *Client) ManifestForm(
	org, name, publicURL, state string, options ManifestOptions,
) (action string, manifest []byte) {
	publicURL = strings.TrimRight(publicURL, "/")
	fields := map[string]any{
		"name": name, "url": publicURL, "public": options.Public, "default_permissions": appPermissions,
		"description":   "Hands tasks to a coding agent, and returns draft pull requests.",
		"redirect_url":  publicURL + "/settings/github/app/callback",
		"callback_urls": []string{publicURL + "/login/github/callback"},
	}
	if options.Webhook {
		fields["hook_attributes"] = map[string]any{"url": publicURL + "/webhooks/github", "active": true}
		fields["default_events"] = appEvents
	}
	manifest, _ = json.Marshal(fields) // Strings, booleans and maps always encode.
	action = c.WebURL()
	if org != "" {
		action += "/organizations/" + url.PathEscape(org)
	}
	return action + "/settings/apps/new?state=" + url.QueryEscape(state), manifest
}

// ConvertManifest exchanges the code from GitHub's redirect for the new App. A code works once, within an hour.
func (c *Client) ConvertManifest(ctx context.Context, code string) (App, error) {
	const fix = "Create the App again. If GitHub already lists it, delete it there first."
	if strings.Trim(code, ".") == "" {
		return App{}, fault.Permanent(fix, "GitHub sent no code for the new App")
	}
	var made struct {
		App
		PEM     string
		HTMLURL string `json:"html_url"`
	}
	_, err := call(ctx, c.apiAs(credential{}.fixed), http.MethodPost,
		"app-manifests/"+url.PathEscape(code)+"/conversions", nil, &made)
	err = c.classify(err, "fetching the new GitHub App")
	if refused(err, http.StatusNotFound, http.StatusUnprocessableEntity) {
		return App{}, fault.Permanent(fix, "the code for the new App was used or has expired: %w", err)
	}
	made.PrivateKey = made.PEM
	made.PageURL = made.HTMLURL
	return made.App, err
}

// InstallURL returns the page on which an owner installs the App, or nothing without an App.
func (c *Client) InstallURL() string {
	if c.app == nil {
		return ""
	}
	folder := "/github-apps/"
	if isCloud(c.web) {
		folder = "/apps/"
	}
	return cmp.Or(c.app.PageURL, c.WebURL()+folder+url.PathEscape(c.app.Slug)) + "/installations/new"
}
