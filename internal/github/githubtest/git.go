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

// gitEnv makes git ignore the machine's configuration, and turns off background maintenance, which would outlive Close.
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

// Head returns the commit that a branch, tag or other revision names.
func (r *Repo) Head(ref string) (string, error) {
	return r.bare.run("rev-parse", "--verify", "--end-of-options", ref+"^{commit}")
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
	return r.bare.list("ls-tree", "-r", "-z", "--name-only", "--", ref)
}

// CommitMessages returns whole messages, newest first, for a ref or a range such as main..topic.
func (r *Repo) CommitMessages(revisions string) ([]string, error) {
	messages, err := r.bare.list("log", "-z", "--format=%B", "--end-of-options", revisions, "--")
	for i := range messages {
		messages[i] = strings.TrimSpace(messages[i])
	}
	return messages, err
}

// Commit pushes a commit that writes files, and returns its SHA. It ignores branch protection and rulesets. A new
// branch starts from the default branch.
func (r *Repo) Commit(by User, branch, message string, files map[string]string) (string, error) {
	r.server.mu.Lock()
	defer r.server.unlock()
	if err := r.commit(by, branch, message, files); err != nil {
		return "", err
	}
	err := r.afterPush(by)
	return r.tips[branch], err
}

func (r *Repo) commit(by User, branch, message string, files map[string]string) error {
	return r.commitTo(by, "refs/heads/"+branch, r.config.DefaultBranch, message, files)
}

// commitTo commits to any ref. If the ref is new, it starts from the branch base.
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

// afterPush updates the open pull requests whose branches moved, and starts CI on the new commits.
func (r *Repo) afterPush(by User) error {
	before := r.tips
	tips, err := r.bare.readTips()
	if err != nil {
		return err
	}
	r.tips = tips
	for _, i := range r.issues {
		if i.pull != nil && i.open() {
			if err := i.followBranches(by); err != nil {
				return err
			}
		}
	}
	for _, branch := range slices.Sorted(maps.Keys(tips)) {
		switch {
		case tips[branch] == before[branch]:
		case r.config.CI != nil:
			r.startCI(branch, tips[branch])
		case r.config.RunsWorkflowFiles:
			if err := r.startWorkflowFiles(tips[branch]); err != nil {
				return err
			}
		}
	}
	return nil
}
