package githubtest

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// gitEnv keeps out the machine's configuration, and maintenance that would outlive Close.
var gitEnv = []string{
	"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C",
	"GIT_CONFIG_PARAMETERS='gc.auto=0' 'maintenance.auto=false' 'receive.autogc=false' 'receive.hideRefs=refs/pull' " +
		"'uploadpack.allowAnySHA1InWant=true' 'uploadpack.allowFilter=true' 'core.quotePath=false' " +
		"'user.name=GitHub' 'user.email=noreply@github.invalid'",
}

func (s *Server) git(dir string, stdin []byte, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(s.gitPath, args...)
	cmd.Dir = dir
	cmd.Stdin = bytes.NewReader(stdin)
	cmd.Stderr = &stderr
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, gitEnv...)
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}

// git runs in the bare repository, and trims the output.
func (r *Repo) git(args ...string) (string, error) {
	out, err := r.server.git(r.Dir, nil, args...)
	return strings.TrimSpace(out), err
}

// gitList runs a command whose output is separated by NULs.
func (r *Repo) gitList(args ...string) ([]string, error) {
	out, err := r.git(args...)
	return strings.FieldsFunc(out, func(c rune) bool { return c == 0 }), err
}

// Head returns the commit that a branch, tag or other revision names.
func (r *Repo) Head(ref string) (string, error) {
	return r.git("rev-parse", "--verify", "--end-of-options", ref+"^{commit}")
}

// Branches returns the names of the branches, sorted.
func (r *Repo) Branches() []string {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	return slices.Sorted(maps.Keys(r.tips))
}

// File returns the content of a file at ref.
func (r *Repo) File(ref, path string) (string, error) {
	return r.server.git(r.Dir, nil, "cat-file", "blob", "--", ref+":"+path)
}

// Files returns the paths of all files at ref.
func (r *Repo) Files(ref string) ([]string, error) {
	return r.gitList("ls-tree", "-r", "-z", "--name-only", "--", ref)
}

// CommitMessages returns whole messages, newest first, for a ref or a range such as main..topic.
func (r *Repo) CommitMessages(revisions string) ([]string, error) {
	messages, err := r.gitList("log", "-z", "--format=%B", "--end-of-options", revisions, "--")
	for i := range messages {
		messages[i] = strings.TrimSpace(messages[i])
	}
	return messages, err
}

// Commit pushes a commit that writes files, as a person whom no rule binds, and returns its SHA.
// A new branch starts from the default branch.
func (r *Repo) Commit(by User, branch, message string, files map[string]string) (string, error) {
	r.server.mu.Lock()
	defer r.server.unlock()
	if err := r.commit(by, branch, message, files); err != nil {
		return "", err
	}
	err := r.noticePush(by)
	return r.tips[branch], err
}

func (r *Repo) commit(by User, branch, message string, files map[string]string) error {
	return r.commitTo(by, "refs/heads/"+branch, r.config.DefaultBranch, message, files)
}

// commitTo starts a new ref from the branch base.
func (r *Repo) commitTo(by User, ref, base, message string, files map[string]string) error {
	var stream bytes.Buffer
	fmt.Fprintf(&stream, "commit %s\ncommitter %s <%d@github.invalid> %d +0000\ndata %d\n%s\n",
		ref, by.Name, by.ID, r.server.now().Unix(), len(message), message)
	for _, start := range []string{ref, "refs/heads/" + base} {
		if parent, err := r.Head(start); err == nil {
			fmt.Fprintf(&stream, "from %s\n", parent)
			break
		}
	}
	for path, content := range files {
		mode := "644"
		if strings.HasPrefix(content, "#!") {
			mode = "755"
		}
		fmt.Fprintf(&stream, "M %s inline %q\ndata %d\n%s\n", mode, path, len(content), content)
	}
	_, err := r.server.git(r.Dir, stream.Bytes(), "fast-import", "--quiet")
	return err
}

func (r *Repo) readTips() (map[string]string, error) {
	out, err := r.git("for-each-ref", "--format=%(objectname) %(refname:strip=2)", "refs/heads")
	tips := map[string]string{}
	for line := range strings.Lines(out) {
		sha, branch, _ := strings.Cut(strings.TrimSpace(line), " ")
		tips[branch] = sha
	}
	return tips, err
}

// noticePush does what follows from branches having moved: pull requests follow, and CI starts.
func (r *Repo) noticePush(by User) error {
	before := r.tips
	tips, err := r.readTips()
	if err != nil {
		return err
	}
	r.tips = tips
	for _, i := range r.issues {
		if i.pull != nil && i.open() {
			if err := r.followBranches(by, i); err != nil {
				return err
			}
		}
	}
	for _, branch := range slices.Sorted(maps.Keys(tips)) {
		if r.config.CI != nil && tips[branch] != before[branch] {
			r.startCI(branch, tips[branch])
		}
	}
	return nil
}

// inCheckout runs work in a temporary clone at sha.
func (r *Repo) inCheckout(sha string, work func(dir string) error) error {
	dir, err := os.MkdirTemp(r.server.dir, "checkout-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if _, err := r.git("clone", "--shared", "--no-checkout", r.Dir, dir); err != nil {
		return err
	}
	if _, err := r.server.git(dir, nil, "checkout", "--detach", sha); err != nil {
		return err
	}
	return work(dir)
}
