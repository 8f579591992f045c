package githubtest

import (
	"cmp"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
)

// Always is the Fault.Times of a fault that lasts until ClearFaults.
const Always = -1

// Fault makes requests fail or wait. It applies to the API, to git and to log downloads.
type Fault struct {
	// Method and Path select the requests, such as "POST" and "/pulls". Path matches the end of a request's path. An
	// empty field matches all.
	Method, Path string
	// Skip lets that many matching requests through first. Times is how many requests get the fault; zero means one.
	Skip, Times int
	// After lets the request take effect first, as when a response is lost on its way back.
	After bool
	// Do runs when the fault happens, to set up a race or to delay the request. It may call the stand-in.
	Do func()
	// Status replaces the response, and Drop cuts the connection. With neither, the request proceeds.
	Status int
	Drop   bool
	// Message defaults to GitHub's usual message for Status. Header can carry Retry-After or X-RateLimit-*.
	Message string
	Header  http.Header
}

// Inject adds a fault. A request gets the first fault that matches it.
func (s *Server) Inject(f Fault) {
	s.mu.Lock()
	defer s.unlock()
	f.Times = cmp.Or(f.Times, 1)
	s.faults = append(s.faults, &f)
}

// ClearFaults removes all faults, and returns how many of them had not been used up.
func (s *Server) ClearFaults() int {
	s.mu.Lock()
	defer s.unlock()
	unspent := len(s.faults)
	s.faults = nil
	return unspent
}

// StartOutage makes every request fail with a 503, ahead of any other fault, until the returned function is called.
func (s *Server) StartOutage() (end func()) {
	outage := &Fault{Times: Always, Status: http.StatusServiceUnavailable}
	s.mu.Lock()
	defer s.unlock()
	s.faults = slices.Insert(s.faults, 0, outage)
	return func() {
		s.mu.Lock()
		defer s.unlock()
		s.faults = slices.DeleteFunc(s.faults, func(f *Fault) bool { return f == outage })
	}
}

// admit records a request and returns its fault, or the zero Fault.
func (s *Server) admit(r *http.Request) Fault {
	s.mu.Lock()
	defer s.unlock()
	s.running++
	s.requests = append(s.requests, Request{Method: r.Method, Path: r.URL.Path})
	for i, f := range s.faults {
		if (f.Method != "" && f.Method != r.Method) || !strings.HasSuffix(r.URL.Path, f.Path) {
			continue
		}
		if f.Skip > 0 {
			f.Skip--
			continue
		}
		f.Times--
		if f.Times == 0 {
			s.faults = slices.Delete(s.faults, i, i+1)
		}
		return *f
	}
	return Fault{}
}

func (s *Server) withFaults(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		f := s.admit(r)
		defer s.finished()
		held := httptest.NewRecorder()
		if f.After {
			next(held, r)
		}
		if f.Do != nil {
			f.Do()
		}
		switch {
		case f.Drop:
			panic(http.ErrAbortHandler)
		case f.Status != 0:
			maps.Copy(w.Header(), f.Header)
			refuse(f.Status, cmp.Or(f.Message, usualMessages[f.Status], http.StatusText(f.Status))).write(w)
		case f.After:
			replay(w, held)
		default:
			next(w, r)
		}
	}
}

var usualMessages = map[int]string{
	http.StatusUnauthorized: "Bad credentials",
	http.StatusForbidden:    "Resource not accessible by personal access token",
	http.StatusTooManyRequests: "You have exceeded a secondary rate limit. Please wait a few minutes before you " +
		"try again.",
	http.StatusInternalServerError: "Server Error",
}

func replay(w http.ResponseWriter, held *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), held.Header())
	w.WriteHeader(held.Code)
	_, _ = held.Body.WriteTo(w)
}
