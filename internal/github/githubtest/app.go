package githubtest

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// AppConfig describes a new GitHub App.
type AppConfig struct {
	// Slug defaults to handoff.
	Slug string
	// Permissions are read or write by name, and default to UsualPermissions.
	Permissions map[string]string
	// CallbackURLs are where a sign-in may return to.
	CallbackURLs []string
}

// UsualPermissions returns the permissions that a coding agent's App needs. The caller may change the map.
func UsualPermissions() map[string]string {
	return map[string]string{
		"contents": "write", "issues": "write", "pull_requests": "write", "actions": "write", "workflows": "write",
		"metadata": "read", "checks": "read", "statuses": "read", "administration": "read", "members": "read",
		"security_events": "read",
	}
}

// App is a registered GitHub App.
type App struct {
	ID                                                      int64
	Slug, PrivateKey, ClientID, ClientSecret, WebhookSecret string
	// Bot is the account that its installations act as.
	Bot User

	server        *Server
	key           *rsa.PublicKey
	permissions   map[string]string
	callbacks     []string
	events        []string
	installations []*installation
	created       time.Time
}

// installation is an App's grant on some repositories of one owner.
type installation struct {
	id        int64
	app       *App
	owner     User
	repos     []*Repo
	suspended time.Time
}

// appKey is shared by all Apps of a process, because generating a key is slow.
var appKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, _ := rsa.GenerateKey(rand.Reader, 2048) // It fails only for a size that is too small.
	return key
})

// AddApp registers an App that is installed nowhere. Its events go wherever SetWebhook says.
func (s *Server) AddApp(cfg AppConfig) *App {
	s.mu.Lock()
	defer s.unlock()
	return s.addApp(cfg)
}

func (s *Server) addApp(cfg AppConfig) *App {
	slug := cmp.Or(cfg.Slug, "handoff")
	key := appKey()
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	a := &App{
		ID:            s.nextID(),
		Slug:          slug,
		ClientID:      "Iv23" + rand.Text(),
		ClientSecret:  rand.Text(),
		WebhookSecret: rand.Text(),
		PrivateKey:    string(keyPEM),
		Bot:           s.account(slug + "[bot]"),
		server:        s,
		key:           &key.PublicKey,
		callbacks:     cfg.CallbackURLs,
		created:       s.now(),
	}
	if cfg.Permissions == nil {
		cfg.Permissions = UsualPermissions()
	}
	a.permissions = withMetadata(cfg.Permissions)
	s.apps = append(s.apps, a)
	return a
}

// withMetadata adds read access to metadata, which GitHub grants along with any other permission.
func withMetadata(permissions map[string]string) map[string]string {
	all := map[string]string{"metadata": "read"}
	maps.Copy(all, permissions)
	return all
}

// Apps returns the Apps, oldest first, including those made from a manifest.
func (s *Server) Apps() []*App {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.apps)
}

func (s *Server) findApp(is func(*App) bool) *App { return cmp.Or(filter(s.apps, is)...) }

// change runs apply with the server's lock held.
func (a *App) change(apply func()) {
	a.server.mu.Lock()
	defer a.server.unlock()
	apply()
}

// AddCallbackURL adds a URL that a sign-in may return to.
func (a *App) AddCallbackURL(address string) {
	a.change(func() { a.callbacks = append(a.callbacks, address) })
}

// SetPermissions changes the permissions of every installation. Tokens that were issued earlier gain no new ones.
func (a *App) SetPermissions(permissions map[string]string) {
	a.change(func() {
		a.permissions = withMetadata(permissions)
		for _, in := range a.installations {
			in.announce("installation", "new_permissions_accepted")
		}
	})
}

// RevokeKey deletes the App's private key, so that its JWTs are refused.
func (a *App) RevokeKey() { a.change(func() { a.key = nil }) }

// Install adds repositories to the installations of their owners, which it creates if need be.
func (a *App) Install(repos ...*Repo) {
	a.change(func() {
		for _, r := range repos {
			a.install(r)
		}
	})
}

func (a *App) install(r *Repo) {
	in := cmp.Or(filter(a.installations, func(in *installation) bool { return in.owner == r.owner })...)
	switch {
	case in == nil:
		in = &installation{id: a.server.nextID(), app: a, owner: r.owner, repos: []*Repo{r}}
		a.installations = append(a.installations, in)
		in.announce("installation", "created")
	case !slices.Contains(in.repos, r):
		in.repos = append(in.repos, r)
		in.announce("installation_repositories", "added")
	}
}

// Uninstall removes a repository from its installation. Removing the last one deletes the installation and invalidates
// its tokens.
func (a *App) Uninstall(r *Repo) {
	a.change(func() {
		in := a.installationOn(r)
		if in == nil {
			return
		}
		in.repos = filter(in.repos, func(other *Repo) bool { return other != r })
		if len(in.repos) > 0 {
			in.announce("installation_repositories", "removed")
			return
		}
		a.installations = filter(a.installations, func(other *installation) bool { return other != in })
		in.announce("installation", "deleted")
	})
}

// SetSuspended suspends or resumes every installation.
func (a *App) SetSuspended(suspended bool) {
	a.change(func() {
		since := time.Time{}
		action := "unsuspend"
		if suspended {
			since = a.server.now()
			action = "suspend"
		}
		for _, in := range a.installations {
			in.suspended = since
			in.announce("installation", action)
		}
	})
}

func (a *App) installationOn(r *Repo) *installation {
	return cmp.Or(filter(a.installations, func(in *installation) bool { return slices.Contains(in.repos, r) })...)
}

func (in *installation) announce(event, action string) {
	in.app.server.emit(in.owner, event, object{"action": action, "installation": in.json()})
}

func (in *installation) json() object {
	// GitHub's OpenAPI description requires an account to have the fields of an enterprise too.
	account := fill(fill(in.app.server.userJSON(in.owner.Login), in.owner.Login, "name slug"), nil,
		"created_at updated_at")
	o := object{
		"id":                   in.id,
		"app_id":               in.app.ID,
		"app_slug":             in.app.Slug,
		"account":              account,
		"target_id":            in.owner.ID,
		"target_type":          "Organization",
		"repository_selection": "selected",
		"permissions":          in.app.permissions,
		"events":               append([]string{}, in.app.events...),
		"suspended_at":         orNull(in.suspended),
	}
	fill(fill(o, nil, "single_file_name suspended_by"), in.app.created, "created_at updated_at")
	return fill(o, in.app.pageURL(), "html_url access_tokens_url repositories_url")
}

func (a *App) pageURL() string { return a.server.URL + "/github-apps/" + a.Slug }

func slugOf(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), "-")) }
