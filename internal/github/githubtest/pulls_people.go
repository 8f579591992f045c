package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
)

// NewPull is a pull request that a person opens. Base defaults to the default branch.
type NewPull struct {
	Head, Base, Title, Body string
	Draft                   bool
}

// fork is the repository that a pull request's head is in. It has no git directory: its commits are kept under
// refs/pull/N/head of the base repository.
type fork struct {
	id    int64
	owner string
}

// OpenPullRequest opens a pull request from a branch of the repository, and returns its number.
func (r *Repo) OpenPullRequest(by User, p NewPull) (int, error) {
	var opened struct{ Number int }
	body := object{
		"head":  p.Head,
		"base":  cmp.Or(p.Base, r.config.DefaultBranch),
		"title": p.Title,
		"body":  p.Body,
		"draft": p.Draft,
	}
	err := r.Call(by, http.MethodPost, "/pulls", body, &opened)
	return opened.Number, err
}

// OpenForkPullRequest opens a pull request from a branch of the person's fork, with one commit that writes files.
func (r *Repo) OpenForkPullRequest(by User, p NewPull, files map[string]string) (int, error) {
	r.server.mu.Lock()
	defer r.server.unlock()
	base := cmp.Or(p.Base, r.config.DefaultBranch)
	ref := fmt.Sprintf("refs/pull/%d/head", len(r.issues)+1)
	if r.tips[base] == "" {
		return 0, fmt.Errorf("%s has no branch %s", r.Name, base)
	}
	if err := r.commitTo(by, ref, base, p.Title, files); err != nil {
		return 0, err
	}
	sha, err := r.Head(ref)
	if err != nil {
		return 0, err
	}
	i := r.addIssue(by, p.Title, p.Body, &pull{
		id: r.server.nextID(), head: p.Head, base: base, headSHA: sha, baseSHA: r.tips[base], draft: p.Draft,
		fork: &fork{id: r.server.nextID(), owner: by.Login},
	})
	i.announce(by, "opened", object{})
	return i.number, nil
}

// MarkReady takes a pull request out of draft.
func (r *Repo) MarkReady(by User, number int) error {
	return r.changePull(number, func(i *issue) error {
		i.markReady(by)
		return nil
	})
}
