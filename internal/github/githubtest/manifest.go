package githubtest

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
)

type manifest struct {
	Name, URL    string
	RedirectURL  string   `json:"redirect_url"`
	CallbackURLs []string `json:"callback_urls"`
	Hook         *struct {
		URL    string
		Active *bool
	} `json:"hook_attributes"`
	Events      []string          `json:"default_events"`
	Permissions map[string]string `json:"default_permissions"`
}

// eventPermissions maps each event to the permission that an App needs in order to subscribe to it.
var eventPermissions = map[string]string{
	"issues":                      "issues",
	"issue_comment":               "issues",
	"check_run":                   "checks",
	"check_suite":                 "checks",
	"status":                      "statuses",
	"pull_request":                "pull_requests",
	"pull_request_review":         "pull_requests",
	"pull_request_review_comment": "pull_requests",
	"pull_request_review_thread":  "pull_requests",
	"member":                      "members",
	"repository":                  "metadata",
	"push":                        "contents",
	"workflow_run":                "actions",
}

func (s *Server) manifestProblem(m manifest) string {
	switch {
	case m.Name == "" || m.URL == "" || m.RedirectURL == "":
		return "Name, url and redirect_url cannot be blank"
	case s.findApp(func(a *App) bool { return a.Slug == slugOf(m.Name) }) != nil:
		return "Name is already taken"
	case (m.Hook != nil && m.Hook.URL == "") || (m.Hook == nil && len(m.Events) > 0):
		return "Hook url cannot be blank"
	}
	for _, event := range m.Events {
		if m.Permissions[eventPermissions[event]] == "" {
			return "Default events are not supported by permissions: " + event
		}
	}
	return ""
}

// newAppPage asks for confirmation, and then registers the App. The App's webhook replaces the one from SetWebhook.
func (s *Server) newAppPage(w http.ResponseWriter, req *http.Request) {
	var m manifest
	problem := "The manifest is not JSON"
	if json.Unmarshal([]byte(req.PostFormValue("manifest")), &m) == nil {
		problem = s.manifestProblem(m)
	}
	if problem != "" {
		http.Error(w, "Invalid GitHub App configuration: "+problem, http.StatusUnprocessableEntity)
		return
	}
	if req.PostFormValue(choiceField) == "" {
		prompt{Title: "Create " + m.Name, Manifest: req.PostFormValue("manifest"), Choices: []string{createApp}}.show(w)
		return
	}
	cfg := AppConfig{Slug: slugOf(m.Name), Permissions: withMetadata(m.Permissions), CallbackURLs: m.CallbackURLs}
	app := s.addApp(cfg)
	app.events = m.Events
	if m.Hook == nil {
		app.WebhookSecret = ""
	} else if m.Hook.Active == nil || *m.Hook.Active {
		s.hook.url = m.Hook.URL
		s.hook.secret = app.WebhookSecret
		s.hook.app = app
	}
	code := rand.Text()
	s.manifestCodes[code] = app
	sendBack(w, req, m.RedirectURL, code)
}

const createApp = "Create GitHub App"

// SubmitManifest posts a manifest to a form's action and confirms it. It returns the URL that the browser is redirected
// to.
func (s *Server) SubmitManifest(action string, manifest []byte) (string, error) {
	return s.click(action, url.Values{"manifest": {string(manifest)}, choiceField: {createApp}})
}

func convertManifest(c *call) reply {
	app := c.server.manifestCodes[c.PathValue("code")]
	if app == nil {
		return notFound
	}
	delete(c.server.manifestCodes, c.PathValue("code"))
	o := identified(app.ID, object{
		"slug": app.Slug, "name": app.Slug, "owner": c.server.userJSON(app.Bot.Login), "description": nil,
		"permissions": app.permissions, "events": append([]string{}, app.events...), "pem": app.PrivateKey,
		"client_id": app.ClientID, "client_secret": app.ClientSecret, "webhook_secret": orNull(app.WebhookSecret),
	})
	return created(fill(fill(o, app.created, "created_at updated_at"), app.pageURL(), "html_url external_url"))
}

// installPage shows a button for each repository on which the App is not installed.
func (s *Server) installPage(w http.ResponseWriter, req *http.Request) {
	app := s.findApp(func(a *App) bool { return a.Slug == req.PathValue("slug") })
	if app == nil {
		http.NotFound(w, req)
		return
	}
	shown := prompt{Title: "Install " + app.Slug}
	if chosen := s.repo(req.PostFormValue(choiceField)); chosen != nil {
		app.install(chosen)
		shown.Note = "Installed on " + chosen.Name + "."
	}
	for _, name := range slices.Sorted(maps.Keys(s.repos)) {
		if app.installationOn(s.repos[name]) == nil {
			shown.Choices = append(shown.Choices, s.repos[name].Name)
		}
	}
	shown.show(w)
}
