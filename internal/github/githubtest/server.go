// Package githubtest is a stateful stand-in for GitHub Enterprise Server on a loopback port. It has real git over HTTP,
// the part of the REST API that Handoff and its users need, Apps, sign-in, signed webhooks, checks, rate limits and
// GitHub's own errors.
//
// It imports neither go-github nor package github, so that it cannot share their mistakes.
package githubtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Server is a running stand-in. Its methods, and those of its repositories, are safe for concurrent use.
type Server struct {
	// URL is the web address, as for HANDOFF_GITHUB_URL. The REST API is below it, at /api/v3.
	URL string

	dir, gitPath string
	http         *http.Server
	pages        http.Handler
	ctx          context.Context
	cancel       context.CancelFunc

	// mu guards the fields below, and the state of every repository. After a change, release it with unlock.
	mu        sync.Mutex
	changed   chan struct{}
	running   int
	lastID    int64
	pageLimit int
	users     map[string]User
	repos     map[string]*Repo
	// teamMembers has the logins in each team, by "org/team" in lower case.
	teamMembers map[string][]string
	formerNames map[string]*Repo
	faults      []*Fault
	requests    []Request
	hook        webhook
	deliveries  []Delivery
	holding     bool
	held        []int
	clockOffset time.Duration
	advisories  []Advisory
	uploads     map[string]upload

	apps                    []*App
	tokens                  []*installationToken
	tokenLifetime           time.Duration
	tokenLag                int
	manifestCodes           map[string]*App
	signInCodes, userTokens map[string]authorization

	rateLimit, quotaSpent int
	allowances            map[string]*allowance
	secondary             *secondaryLimit
}

// User is an account and its token.
type User struct {
	ID                 int64
	Login, Name, Token string
}

// Request is a request that reached the stand-in over HTTP.
type Request struct{ Method, Path string }

// Start serves on a free loopback port, and keeps its git repositories in a new folder below dir.
func Start(dir string) (*Server, error) {
	gitPath, err := exec.LookPath("git")
	if err != nil {
		return nil, fmt.Errorf("the GitHub stand-in needs git: %w", err)
	}
	dir, err = newFolderIn(dir)
	if err != nil {
		return nil, fmt.Errorf("making the GitHub stand-in's folder: %w", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the GitHub stand-in: %w", err)
	}
	s := &Server{
		URL:           "http://" + listener.Addr().String(),
		dir:           dir,
		gitPath:       gitPath,
		changed:       make(chan struct{}),
		lastID:        1000,
		pageLimit:     largestPage,
		tokenLifetime: time.Hour,
		rateLimit:     defaultRateLimit,
		users:         map[string]User{},
		repos:         map[string]*Repo{},
		teamMembers:   map[string][]string{},
		uploads:       map[string]upload{},
		formerNames:   map[string]*Repo{},
		allowances:    map[string]*allowance{},
		manifestCodes: map[string]*App{},
		signInCodes:   map[string]authorization{},
		userTokens:    map[string]authorization{},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.pages = s.promptRoutes(s.pageRoutes())
	s.http = &http.Server{Handler: s.withFaults(s.dispatch), ReadHeaderTimeout: time.Minute}
	go s.http.Serve(listener) //nolint:errcheck // It ends with ErrServerClosed, at Close.
	return s, nil
}

func newFolderIn(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(dir, "github-")
}

// Close stops serving, cancels CI runs and deliveries, and waits for them to end.
func (s *Server) Close() {
	s.cancel()
	_ = s.http.Close()
	_ = s.Settle(context.Background())
}

func (s *Server) dispatch(w http.ResponseWriter, r *http.Request) {
	switch {
	case strings.HasPrefix(r.URL.Path, apiPrefix+"/") || r.URL.Path == graphQLPath:
		s.serveAPI(w, r)
	case gitEndpoint.MatchString(r.URL.Path):
		s.serveGit(w, r)
	case lfsEndpoint.MatchString(r.URL.Path):
		s.serveLFS(w, r)
	case strings.HasPrefix(r.URL.Path, uploadsPath):
		s.serveUpload(w, r)
	case strings.HasPrefix(r.URL.Path, signedPath):
		s.serveSignedUpload(w, r)
	default:
		s.pages.ServeHTTP(w, r)
	}
}

// AddUser returns the account named login, creating it if need be. A login ending in [bot] is a bot's.
func (s *Server) AddUser(login string) User {
	s.mu.Lock()
	defer s.unlock()
	return s.account(login)
}

func (s *Server) account(login string) User {
	key := strings.ToLower(login)
	if _, known := s.users[key]; !known {
		s.users[key] = User{ID: s.nextID(), Login: login, Name: login, Token: "ghp_" + rand.Text()}
	}
	return s.users[key]
}

// RenameUser changes an account's login. The account keeps its access, and the old login becomes free for AddUser. What
// the account wrote earlier still shows the old login.
func (s *Server) RenameUser(user User, login string) User {
	s.mu.Lock()
	defer s.unlock()
	before := strings.ToLower(user.Login)
	after := strings.ToLower(login)
	user.Login = login
	delete(s.users, before)
	s.users[after] = user
	for token, given := range s.userTokens {
		if given.user.ID == user.ID {
			given.user = user
			s.userTokens[token] = given
		}
	}
	for _, r := range s.repos {
		permission := r.access[before]
		delete(r.access, before)
		r.access[after] = permission
	}
	return user
}

// SetPageLimit caps every page of a listing at n items, so that a few items exercise paging.
func (s *Server) SetPageLimit(n int) {
	s.mu.Lock()
	defer s.unlock()
	s.pageLimit = max(n, 1)
}

// Requests returns every HTTP request so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]Request(nil), s.requests...)
}

// WaitFor returns once done reports true. It calls done again after every change, and done may call the stand-in's
// methods.
func (s *Server) WaitFor(ctx context.Context, done func() bool) error {
	for {
		s.mu.Lock()
		changed := s.changed
		s.mu.Unlock()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("waiting on the GitHub stand-in: %w", ctx.Err())
		}
	}
}

// Settle waits until no request, CI run or webhook delivery is under way.
func (s *Server) Settle(ctx context.Context) error {
	return s.WaitFor(ctx, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.running == 0
	})
}

// unlock releases mu and wakes WaitFor.
func (s *Server) unlock() {
	close(s.changed)
	s.changed = make(chan struct{})
	s.mu.Unlock()
}

// background runs work that Settle waits for. The caller holds mu; work does not.
func (s *Server) background(work func()) {
	s.running++
	go func() {
		defer s.finished()
		work()
	}()
}

func (s *Server) finished() {
	s.mu.Lock()
	defer s.unlock()
	s.running--
}

func (s *Server) nextID() int64 {
	s.lastID++
	return s.lastID
}

// now returns the time in whole seconds, the precision of GitHub's timestamps.
func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// SetClockOffset shifts the timestamps of whatever happens from now on, so that a test can build a history. Tokens and
// rate limits keep using the real time.
func (s *Server) SetClockOffset(offset time.Duration) {
	s.mu.Lock()
	defer s.unlock()
	s.clockOffset = offset
}

func (s *Server) now() time.Time { return now().Add(s.clockOffset).Truncate(time.Second) }
