package githubtest

import (
	_ "embed" // For the page template.
	"html/template"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
)

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Parse(pageSource))

// page is the data of the web page at an html_url. Pages need no sign-in, so that the demo's links open.
type page struct {
	Repo     *Repo
	Branches []string
	Items    []Issue
	Issue    *Issue
	Pull     *PullRequest
	Diff     string
	Runs     []CheckRun
}

func (s *Server) pageRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /{owner}/{repo}", s.showPage(repoPage))
	mux.Handle("GET /{owner}/{repo}/issues/{number}", s.showPage(issuePage))
	mux.Handle("GET /{owner}/{repo}/pull/{number}", s.showPage(issuePage))
	mux.Handle("GET /{owner}/{repo}/actions/runs/{run}/job/{job}", s.showPage(jobPage))
	mux.Handle("GET /{owner}/{repo}/_logs/{job}/log.txt", s.inRepo(serveLog))
	return mux
}

func (s *Server) inRepo(serve func(http.ResponseWriter, *http.Request, *Repo)) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if repo := s.repo(req.PathValue("owner") + "/" + req.PathValue("repo")); repo != nil {
			serve(w, req, repo)
			return
		}
		http.NotFound(w, req)
	}
}

func (s *Server) showPage(build func(*http.Request, *Repo) *page) http.HandlerFunc {
	return s.inRepo(func(w http.ResponseWriter, req *http.Request, repo *Repo) {
		shown := build(req, repo)
		if shown == nil {
			http.NotFound(w, req)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = pageTemplate.Execute(w, shown)
	})
}

func repoPage(_ *http.Request, r *Repo) *page {
	return &page{Repo: r, Branches: slices.Sorted(maps.Keys(r.tips)), Items: each(r.issues, (*issue).snapshot)}
}

func issuePage(req *http.Request, r *Repo) *page {
	i := r.issue(req.PathValue("number"))
	if i == nil {
		return nil
	}
	shown := &page{Repo: r, Issue: new(i.snapshot())}
	if p := i.pull; p != nil {
		shown.Pull = new(i.pullSnapshot())
		shown.Runs = r.runs.snapshotsOn(p.headSHA)
		var err error
		shown.Diff, err = r.bare.run("diff", p.baseSHA+"..."+p.headSHA)
		if err != nil {
			shown.Diff = err.Error()
		}
	}
	return shown
}

func jobPage(req *http.Request, r *Repo) *page {
	if run := r.runs.job(req.PathValue("job")); run != nil {
		return &page{Repo: r, Runs: []CheckRun{run.CheckRun}}
	}
	return nil
}

func (runs checkRuns) job(id string) *checkRun {
	for _, run := range runs {
		if strconv.FormatInt(run.job, 10) == id {
			return run
		}
	}
	return nil
}

// serveLog plays the storage service that a log's URL redirects to. It refuses a request with a token, which a client
// must never send there.
func serveLog(w http.ResponseWriter, req *http.Request, r *Repo) {
	run := r.runs.job(req.PathValue("job"))
	if run == nil || req.URL.Query().Get("sig") != run.logSecret || req.Header.Get("Authorization") != "" {
		http.Error(w, "Server failed to authenticate the request.", http.StatusForbidden)
		return
	}
	if r.logsWithheld {
		http.Error(w, "BlobNotFound", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, run.Log)
}
