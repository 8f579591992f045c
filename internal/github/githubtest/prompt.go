package githubtest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
)

const choiceField = "choice"

// prompt is a page of buttons, which post back to its own address.
type prompt struct {
	Title, Note, Manifest string
	Choices               []string
}

func (p prompt) show(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = pageTemplate.ExecuteTemplate(w, "prompt", p)
}

// promptRoutes serves the pages with buttons, and passes other requests to rest. It needs its own mux, because its
// paths overlap those of repositories.
func (s *Server) promptRoutes(rest http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", rest)
	for pattern, serve := range map[string]http.HandlerFunc{
		"POST /settings/apps/new":                     s.newAppPage,
		"POST /organizations/{org}/settings/apps/new": s.newAppPage,
		"/github-apps/{slug}/installations/new":       s.installPage,
		"/login/oauth/authorize":                      s.authorizePage,
		"POST /login/oauth/access_token":              s.exchangeCode,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, req *http.Request) {
			_ = req.ParseForm() // A form that cannot be parsed is treated as empty.
			s.mu.Lock()
			defer s.unlock()
			serve(w, req)
		})
	}
	return mux
}

// sendBack redirects to an App's URL with a code, and with the state from the request.
func sendBack(w http.ResponseWriter, req *http.Request, address, code string) {
	separator := "?"
	if strings.Contains(address, "?") {
		separator = "&"
	}
	query := url.Values{"code": {code}, "state": req.URL.Query()["state"]}
	http.Redirect(w, req, address+separator+query.Encode(), http.StatusFound)
}

// click presses a button of a prompt, and returns the address that it redirects to.
func (s *Server) click(address string, form url.Values) (string, error) {
	req, err := http.NewRequest(http.MethodPost, address, strings.NewReader(form.Encode()))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp := httptest.NewRecorder()
	s.pages.ServeHTTP(resp, req)
	if resp.Code != http.StatusFound {
		return "", fmt.Errorf("%s answered %d: %s", req.URL.Path, resp.Code, resp.Body)
	}
	return resp.Header().Get("Location"), nil
}
