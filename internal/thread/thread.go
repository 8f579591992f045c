// Package thread has the threads of comments on a task's lines, and the rules that keep them in step with a pull
// request's. It does no I/O. Its JSON tags are a storage format.
package thread

import (
	"crypto/rand"
	"slices"
	"time"
)

// MaxCommentLength is the most characters that a comment written in Handoff can have.
const MaxCommentLength = 8000

// Thread is a sent comment on some lines, with its replies.
type Thread struct {
	// Number counts from 1 within the task.
	Number int `json:"number"`
	Lines
	// Commit is the pull request's head when the thread began in Handoff.
	Commit     string     `json:"commit,omitempty"`
	Comments   []Comment  `json:"comments"`
	Resolution Resolution `json:"resolution,omitzero"`
	// Problem says why GitHub refused the thread's newest change. The next change is tried again.
	Problem string `json:"problem,omitempty"`
}

// Source says where a comment came from.
type Source string

// The sources.
const (
	// Reviewer is a person in Handoff.
	Reviewer Source = "reviewer"
	Agent    Source = "agent"
	// GitHub is a writer on GitHub.
	GitHub Source = "github"
	// Outsider is a bot on GitHub, or someone without write access. The agent is never given what they write.
	Outsider Source = "outsider"
)

// Comment is one message of a thread.
type Comment struct {
	// Key identifies a comment that was written in Handoff. Its copy on GitHub carries the key too.
	Key    string    `json:"key,omitempty"`
	Source Source    `json:"source"`
	Author string    `json:"author,omitempty"`
	Body   string    `json:"body"`
	At     time.Time `json:"at"`
	// ToAgent means that a reviewer in Handoff sent the comment to the agent.
	ToAgent  bool  `json:"to_agent,omitempty"`
	GitHubID int64 `json:"github_id,omitempty"`
}

// Resolution says whether a thread is settled.
type Resolution struct {
	Resolved bool   `json:"resolved,omitempty"`
	By       string `json:"by,omitempty"`
	// Changes counts how often the thread was resolved or reopened in Handoff, and Published how many of those GitHub
	// has been told.
	Changes   int `json:"changes,omitempty"`
	Published int `json:"published,omitempty"`
}

// Unpublished reports whether GitHub has yet to be told.
func (r Resolution) Unpublished() bool { return r.Changes != r.Published }

// Add appends a comment that was written in Handoff. It reports false, and adds nothing, for a repeat of the last one.
func (t *Thread) Add(c Comment) bool {
	if n := len(t.Comments); n > 0 {
		last := t.Comments[n-1]
		if last.Source == c.Source && last.Author == c.Author && last.Body == c.Body && last.ToAgent == c.ToAgent {
			return false
		}
	}
	c.Key = rand.Text()
	c.At = time.Now().UTC().Truncate(time.Millisecond)
	t.Comments = append(t.Comments, c)
	t.Problem = ""
	return true
}

// Resolve resolves or reopens the thread, and reports whether that changed it.
func (t *Thread) Resolve(resolved bool, by string) bool {
	if t.Resolution.Resolved == resolved {
		return false
	}
	t.Resolution.Resolved = resolved
	t.Resolution.By = by
	t.Resolution.Changes++
	t.Problem = ""
	return true
}

// AwaitsAgent reports whether the agent has been sent a comment since its last reply.
func (t *Thread) AwaitsAgent() bool {
	for _, c := range slices.Backward(t.Comments) {
		if c.Source == Agent || c.ToAgent {
			return c.ToAgent && !t.Resolution.Resolved
		}
	}
	return false
}

// Unpublished reports whether there is a change to try on the pull request.
func (t *Thread) Unpublished() bool {
	unposted := slices.ContainsFunc(t.Comments, func(c Comment) bool { return c.GitHubID == 0 })
	return t.Problem == "" && (unposted || t.Resolution.Unpublished())
}

// Has reports whether a comment on GitHub is one of the thread's.
func (t *Thread) Has(gitHubID int64) bool {
	return slices.ContainsFunc(t.Comments, func(c Comment) bool { return c.GitHubID == gitHubID })
}

// OnGitHub reports whether the pull request has any of the thread's comments.
func (t *Thread) OnGitHub() bool {
	return slices.ContainsFunc(t.Comments, func(c Comment) bool { return c.GitHubID != 0 })
}

// Posted records the copy that GitHub has of the comment with a key.
func (t *Thread) Posted(key string, gitHubID int64) {
	for i, c := range t.Comments {
		if c.Key == key && c.GitHubID == 0 {
			t.Comments[i].GitHubID = gitHubID
		}
	}
}

// List is a task's threads, oldest first. A thread whose comments were all deleted on GitHub stays in it, so that its
// number is not used again.
type List []*Thread

// Start adds a thread that has no comments yet.
func (l *List) Start(lines Lines) *Thread {
	started := &Thread{Number: len(*l) + 1, Lines: lines}
	*l = append(*l, started)
	return started
}

// Find returns the thread with a number, or nil.
func (l List) Find(number int) *Thread {
	return l.first(func(t *Thread) bool { return t.Number == number && len(t.Comments) > 0 })
}

// With returns the thread that has a comment on GitHub, or nil.
func (l List) With(gitHubID int64) *Thread {
	return l.first(func(t *Thread) bool { return t.Has(gitHubID) })
}

func (l List) first(fits func(*Thread) bool) *Thread {
	if i := slices.IndexFunc(l, fits); i >= 0 {
		return l[i]
	}
	return nil
}
