package admin

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	pendingAppSetting = "pending GitHub App"
	// GitHub sets both limits.
	manifestLife     = time.Hour
	maxAppNameLength = 34
)

// AppRequest says where to create the GitHub App. Empty fields mean the current host, the person's own account and a
// generated name.
type AppRequest struct {
	URL, Organization, Name string
	NoWebhook, Public       bool
	// Owners are allowed to install a public App, besides Organization.
	Owners []string
}

// AppForm is what a browser must post to GitHub, at Action on Host, to create the App.
type AppForm struct {
	Host, Action, Manifest string
	HasWebhook             bool
}

// pendingApp remembers that an admin was sent to GitHub to create the App, and has not returned yet. Its JSON tags are
// a storage format.
type pendingApp struct {
	State   string    `json:"state"`
	URL     string    `json:"url"`
	By      int64     `json:"by"`
	Expires time.Time `json:"expires"`
	// Owners is set only for a public App.
	Owners []string `json:"owners,omitempty"`
}

// StartGitHubApp begins GitHub's manifest flow, and returns the form that the browser posts to GitHub.
func (s *Instance) StartGitHubApp(ctx context.Context, by store.User, in AppRequest) (AppForm, error) {
	current, err := s.Settings.GitHub(ctx)
	if err != nil {
		return AppForm{}, err
	}
	address := strings.TrimRight(cmp.Or(untrusted.Pasted(in.URL), current.URL), "/")
	organization := untrusted.Pasted(in.Organization)
	name := cmp.Or(untrusted.Pasted(in.Name), "Handoff "+strings.ToLower(rand.Text()[:6]))
	client, err := github.New(github.Config{WebURL: address})
	switch {
	case err != nil:
		return AppForm{}, refuse.Because("url", err)
	case current.App != nil:
		return AppForm{}, refuse.Input("", "Handoff already has a GitHub App. Remove that one first.")
	case address == strings.TrimRight(current.URL, "/"):
		address = current.URL
	case current.Token != "" || s.Settings.Env.GitHub.URL != "":
		return AppForm{}, refuse.Input("url", "Handoff is connected to %s, so the App must be there too.", current.URL)
	}
	if organization != "" && !isOwnerName(organization) {
		return AppForm{}, refuse.Input("organization", "Enter the organization's name alone, such as acme.")
	}
	if utf8.RuneCountInString(name) > maxAppNameLength {
		return AppForm{}, refuse.Input("name", "GitHub allows an App's name %d characters.", maxAppNameLength)
	}
	pending := pendingApp{State: rand.Text(), URL: address, By: by.ID, Expires: time.Now().Add(manifestLife)}
	if in.Public {
		pending.Owners, err = allowedOwners(append(in.Owners, organization), in.Public)
		if err != nil {
			return AppForm{}, err
		}
	}
	form := AppForm{
		Host:       client.WebURL(),
		HasWebhook: !in.NoWebhook && couldReach(client.WebURL(), s.Settings.Env.PublicURL),
	}
	action, manifest := client.ManifestForm(organization, name, s.Settings.Env.PublicURL, pending.State,
		github.ManifestOptions{Webhook: form.HasWebhook, Public: in.Public})
	form.Action = action
	form.Manifest = string(manifest)
	return form, s.Store.SaveSetting(ctx, pendingAppSetting, pending)
}

// couldReach guesses from the two addresses whether GitHub can deliver webhooks to Handoff. A private address will do
// for an Enterprise Server, which may be on the same network, but not for GitHub's cloud.
func couldReach(githubURL, publicURL string) bool {
	public, err := url.Parse(publicURL)
	if err != nil {
		return false
	}
	host := strings.ToLower(public.Hostname())
	lastLabel := host[strings.LastIndexByte(host, '.')+1:]
	local := lastLabel == "localhost"
	private := lastLabel == host || slices.Contains([]string{"local", "internal", "lan", "arpa", "test"}, lastLabel)
	if ip, err := netip.ParseAddr(host); err == nil {
		local = !ip.IsGlobalUnicast()
		private = ip.IsPrivate()
	}
	inCloud := githubURL == "https://github.com" || strings.HasSuffix(githubURL, ".ghe.com")
	return !local && (!private || !inCloud)
}

// FinishGitHubApp stores the App that GitHub created. The state must be the one that StartGitHubApp gave this person.
func (s *Instance) FinishGitHubApp(ctx context.Context, by store.User, state, code string) error {
	var pending pendingApp
	if err := s.Store.Setting(ctx, pendingAppSetting, &pending); err != nil {
		return err
	}
	if pending.By != by.ID || time.Now().After(pending.Expires) ||
		subtle.ConstantTimeCompare([]byte(state), []byte(pending.State)) != 1 {
		return refuse.Input("",
			"This is not the App that you started to create within the last hour. Start again in Settings.")
	}
	client, err := github.New(github.Config{WebURL: pending.URL})
	if err != nil {
		return err
	}
	// GitHub gives out the App's key only once, so this goes on even if the person closes the tab.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), testTimeout)
	defer cancel()
	app, err := client.ConvertManifest(ctx, code)
	if err != nil {
		return refuse.Because("", err)
	}
	_, err = github.New(github.Config{WebURL: pending.URL, App: &app}) // This checks that the key can be used.
	if err != nil {
		return refuse.Because("", err)
	}
	app.Public = len(pending.Owners) > 0
	if err := s.Settings.SaveGitHubApp(ctx, pending.URL, &app, pending.Owners...); err != nil {
		return err
	}
	s.Access.ForgetPermissions("")
	return s.Store.SaveSetting(ctx, pendingAppSetting, pendingApp{})
}

// RemoveGitHubApp forgets the App's key and secrets. The App stays on GitHub.
func (s *Instance) RemoveGitHubApp(ctx context.Context) error {
	current, err := s.Settings.GitHub(ctx)
	if err != nil || current.App == nil {
		return err
	}
	defer s.Access.ForgetPermissions("")
	return s.Settings.SaveGitHubApp(ctx, current.URL, nil)
}
