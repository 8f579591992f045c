package githubtest

import (
	"fmt"
	"io"
	"net/http"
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
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	if endpoint != receivePack {
		repo.bare.backend(w, req, who.user, endpoint, body)
		return
	}
	if err := repo.receive(w, req, who, body); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

// authorizeGit returns the repository and the caller. If it refuses the request, it writes the response and returns
// nil.
func (s *Server) authorizeGit(w http.ResponseWriter, req *http.Request, name string, pushing bool) (*Repo, caller) {
	s.mu.Lock()
	defer s.mu.Unlock()
	repo := s.repo(name)
	who, known := s.authenticate(req)
	switch {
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

// receive handles a push. It responds only after pull requests and CI have been updated, so that the pusher sees those
// effects at once.
func (r *Repo) receive(w http.ResponseWriter, req *http.Request, by caller, body []byte) error {
	r.server.mu.Lock()
	defer r.server.unlock()
	push := parsePush(body)
	for _, update := range push.updates {
		r.pushed = append(r.pushed, update.ref)
	}
	if r.failingPushes > 0 && len(push.updates) > 0 {
		r.failingPushes--
		push.reject(w, rejection{reason: "failure", detail: "fatal error in commit_refs\n"})
		return nil
	}
	rejected, err := push.judge(r)
	if err == nil && rejected == nil && !by.allows("workflows", "write") {
		rejected, err = push.judgeWorkflows(r)
	}
	if err != nil {
		return err
	}
	if rejected != nil {
		push.reject(w, *rejected)
		return nil
	}
	held := httptest.NewRecorder()
	r.bare.backend(held, req, by.user, receivePack, body)
	if err := r.afterPush(by.user); err != nil {
		return err
	}
	replay(w, held)
	return nil
}
