package githubtest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"strings"
)

// bareRepo is the git directory behind a Repo.
type bareRepo struct {
	server *Server
	dir    string
}

// run runs git in the bare repository, and trims the output.
func (b bareRepo) run(args ...string) (string, error) {
	out, err := b.server.git(b.dir, nil, args...)
	return strings.TrimSpace(out), err
}

// list runs a command whose output is separated by NULs.
func (b bareRepo) list(args ...string) ([]string, error) {
	out, err := b.run(args...)
	return strings.FieldsFunc(out, func(c rune) bool { return c == 0 }), err
}

// readTips returns the commit of each branch.
func (b bareRepo) readTips() (map[string]string, error) {
	out, err := b.run("for-each-ref", "--format=%(objectname) %(refname:strip=2)", "refs/heads")
	tips := map[string]string{}
	for line := range strings.Lines(out) {
		sha, branch, _ := strings.Cut(strings.TrimSpace(line), " ")
		tips[branch] = sha
	}
	return tips, err
}

// inCheckout runs work in a temporary clone at sha.
func (b bareRepo) inCheckout(sha string, work func(dir string) error) error {
	dir, err := os.MkdirTemp(b.server.dir, "checkout-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if _, err := b.run("clone", "--shared", "--no-checkout", b.dir, dir); err != nil {
		return err
	}
	if _, err := b.server.git(dir, nil, "checkout", "--detach", sha); err != nil {
		return err
	}
	return work(dir)
}

// touchedBy returns the files that an update's new commits change.
func (b bareRepo) touchedBy(u refUpdate, pack []byte) ([]string, error) {
	if u.deletes() {
		return nil, nil
	}
	// The objects of a rejected push stay in the repository, but no ref reaches them.
	if _, err := b.server.git(b.dir, pack, "unpack-objects", "-q"); err != nil {
		return nil, err
	}
	return b.list("log", "-z", "--format=", "--name-only", u.to, "--not", "--all")
}

// backend runs git http-backend. It passes a body of known length, because CGI cannot take the chunked body of a big
// push.
func (b bareRepo) backend(w http.ResponseWriter, req *http.Request, by User, endpoint string, body []byte) {
	req = req.Clone(req.Context())
	req.URL.Path = "/" + endpoint
	req.Body = io.NopCloser(bytes.NewReader(body))
	req.ContentLength = int64(len(body))
	req.TransferEncoding = nil
	env := append([]string{"GIT_PROJECT_ROOT=" + b.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + by.Login}, gitEnv...)
	git := cgi.Handler{Path: b.server.gitPath, Args: []string{"http-backend"}, Dir: b.dir, Env: env, Stderr: io.Discard}
	git.ServeHTTP(w, req)
}
