package contract

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github"
)

// scratchTopic marks a repository that the suite may write to.
const scratchTopic = "handoff-scratch"

type object = map[string]any

// scratch is the repository under test. What its methods create is closed or deleted when the test ends.
type scratch struct {
	*testing.T
	client            *github.Client
	name, base, token string
	isAdmin           bool
}

// openScratch reads the repository at an address, and fails the test unless it is marked as scratch.
func openScratch(t *testing.T, address, token string) scratch {
	parsed, err := url.Parse(address)
	require.NoError(t, err)
	require.True(t, parsed.Host != "" && token != "",
		"set HANDOFF_LIVE_GITHUB_REPOSITORY to a scratch repository's address, and HANDOFF_LIVE_GITHUB_TOKEN")
	client, err := github.New(github.Config{WebURL: parsed.Scheme + "://" + parsed.Host, Token: token})
	require.NoError(t, err)
	name := strings.TrimSuffix(strings.Trim(parsed.Path, "/"), ".git")
	s := scratch{T: t, client: client, name: name, token: token}
	var repo struct {
		Topics      []string
		Base        string `json:"default_branch"`
		Permissions struct{ Admin bool }
	}
	s.must(http.MethodGet, "", nil, &repo)
	require.Contains(t, repo.Topics, scratchTopic, "%s is not marked as scratch: give it that topic", name)
	s.base = repo.Base
	s.isAdmin = repo.Permissions.Admin
	return s
}

// call sends a request to a path below the repository, and returns the status. It also works during cleanup.
func (s scratch) call(method, path string, body object, answer any) int {
	var encoded bytes.Buffer
	if body != nil {
		require.NoError(s, json.NewEncoder(&encoded).Encode(body))
	}
	req, err := http.NewRequest(method, s.client.APIURL()+"/repos/"+s.name+path, bytes.NewReader(encoded.Bytes()))
	require.NoError(s, err)
	req.Header.Set("Authorization", "Bearer "+s.token)
	resp, err := (&http.Client{Timeout: time.Minute}).Do(req)
	require.NoError(s, err)
	defer resp.Body.Close()
	if answer != nil && resp.StatusCode < http.StatusMultipleChoices {
		require.NoError(s, json.NewDecoder(resp.Body).Decode(answer))
	}
	return resp.StatusCode
}

func (s scratch) must(method, path string, body object, answer any) {
	require.Less(s, s.call(method, path, body, answer), http.StatusMultipleChoices, "%s %s", method, path)
}

// eventually waits for something that GitHub does in the background.
func (s scratch) eventually(what string, done func() bool) {
	deadline := time.Now().Add(5 * time.Minute)
	for pause := 10 * time.Millisecond; !done(); pause = min(2*pause, 5*time.Second) {
		require.True(s, time.Now().Before(deadline), "waiting for %s", what)
		<-time.After(pause)
	}
}

func (s scratch) git(dir string, args ...string) string {
	login := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + s.token))
	identity := []string{"-c", "user.name=Handoff", "-c", "user.email=contract@handoff.invalid"}
	command := exec.Command("git", append(identity, args...)...)
	command.Dir = dir
	command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_TERMINAL_PROMPT=0", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: Basic "+login)
	out, err := command.CombinedOutput()
	require.NoError(s, err, "git %s: %s", args[0], out)
	return strings.TrimSpace(string(out))
}

// clone returns the directory of a new clone, with the branch checked out.
func (s scratch) clone(branch string) string {
	dir := s.TempDir()
	s.git(dir, "clone", "--quiet", "--branch", branch, s.client.GitURL(s.name), ".")
	return dir
}

// branch pushes a new branch that has one commit more than the default branch, with the text in a file.
func (s scratch) branch(text string) (name, sha string) {
	return s.branchFrom(s.base, "contract.txt", text)
}

// branchFrom pushes a new branch that has one commit more than parent, with the text in the file at path.
func (s scratch) branchFrom(parent, path, text string) (name, sha string) {
	name = "handoff-contract/" + strings.ToLower(rand.Text())
	dir := s.clone(parent)
	file := filepath.Join(dir, path)
	require.NoError(s, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(s, os.WriteFile(file, []byte(text+"\n"), 0o600))
	s.git(dir, "add", ".")
	s.git(dir, "commit", "--message", name)
	s.git(dir, "push", "origin", "HEAD:refs/heads/"+name)
	s.Cleanup(func() {
		if s.git(dir, "ls-remote", "origin", "refs/heads/"+name) != "" {
			s.git(dir, "push", "origin", "--delete", name)
		}
	})
	return name, s.git(dir, "rev-parse", "HEAD")
}

// open opens an issue or a pull request by a POST to path, and returns its number.
func (s scratch) open(path string, fields object) int {
	fields["title"] = "Handoff's contract suite"
	var opened struct {
		Number int
		State  string
	}
	s.must(http.MethodPost, path, fields, &opened)
	s.Cleanup(func() {
		address := fmt.Sprint(path, "/", opened.Number)
		s.must(http.MethodGet, address, nil, &opened)
		if opened.State == "open" {
			s.must(http.MethodPatch, address, object{"state": "closed"}, nil)
		}
	})
	return opened.Number
}

func (s scratch) needAdmin(purpose string) {
	if !s.isAdmin {
		s.Skip("only an admin's token can " + purpose)
	}
}
