package githubtest

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"regexp"
)

const receivePack = "git-receive-pack"

var gitEndpoint = regexp.MustCompile(`^/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)$`)

func (s *Server) serveGit(w http.ResponseWriter, req *http.Request) {
	parts := gitEndpoint.FindStringSubmatch(req.URL.Path)
	endpoint := parts[2]
	repo, who := s.authorizeGit(w, req, parts[1],
		endpoint == receivePack || req.URL.Query().Get("service") == receivePack)
	if repo == nil {
		return
	}
	body, err := io.ReadAll(req.Body)
	if err == nil && endpoint == receivePack {
		err = repo.receive(w, req, who, body)
	} else if err == nil {
		repo.backend(w, req, who.user, endpoint, body)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

// authorizeGit returns no repository once it has refused the request.
func (s *Server) authorizeGit(w http.ResponseWriter, req *http.Request, name string, pushing bool) (*Repo, caller) {
	s.mu.Lock()
	defer s.mu.Unlock()
	repo := s.repo(name)
	switch who, known := s.authenticate(req); {
	case !known:
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, "Invalid username or token. Password authentication is not supported for Git operations.",
			http.StatusUnauthorized)
	case who.accessTo(repo) == None:
		http.Error(w, "Repository not found.", http.StatusNotFound)
	case who.token != nil && (!who.allows("contents", "read") || (pushing && !who.allows("contents", "write"))):
		http.Error(w, "Write access to repository not granted.", http.StatusForbidden)
	case pushing && who.accessTo(repo) < Write:
		http.Error(w, fmt.Sprintf("Permission to %s.git denied to %s.", repo.Name, who.user.Login),
			http.StatusForbidden)
	case pushing && repo.config.Archived:
		http.Error(w, "This repository was archived so it is read-only.", http.StatusForbidden)
	default:
		return repo, who
	}
	return nil, caller{}
}

// receive holds back its answer until the push has had its effects, so a pusher sees them at once.
func (r *Repo) receive(w http.ResponseWriter, req *http.Request, by caller, body []byte) error {
	r.server.mu.Lock()
	defer r.server.unlock()
	push := parsePush(body)
	for _, update := range push.updates {
		r.pushed = append(r.pushed, update.ref)
	}
	rejected, err := r.judge(push)
	if err == nil && rejected == nil && !by.allows("workflows", "write") {
		rejected, err = r.judgeWorkflows(push)
	}
	if err != nil {
		return err
	}
	if rejected != nil {
		push.reject(w, *rejected)
		return nil
	}
	held := httptest.NewRecorder()
	r.backend(held, req, by.user, receivePack, body)
	if err := r.noticePush(by.user); err != nil {
		return err
	}
	replay(w, held)
	return nil
}

// backend gives git a body of known length: CGI cannot take the chunked one of a big push.
func (r *Repo) backend(w http.ResponseWriter, req *http.Request, by User, endpoint string, body []byte) {
	req = req.Clone(req.Context())
	req.URL.Path = "/" + endpoint
	req.Body = io.NopCloser(bytes.NewReader(body))
	req.ContentLength = int64(len(body))
	req.TransferEncoding = nil
	(&cgi.Handler{
		Path:   r.server.gitPath,
		Args:   []string{"http-backend"},
		Dir:    r.Dir,
		Env:    append([]string{"GIT_PROJECT_ROOT=" + r.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + by.Login}, gitEnv...),
		Stderr: io.Discard,
	}).ServeHTTP(w, req)
}
