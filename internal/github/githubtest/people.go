package githubtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
)

// Call makes an API request as a person. It sends body to a path below the repository, such as /issues/1, and decodes
// the response into answer unless that is nil. Injected faults and rate limits do not apply to it, and Requests does
// not list it.
func (r *Repo) Call(by User, method, path string, body, answer any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	address := fmt.Sprintf("%s%s/repositories/%d%s", r.server.URL, apiPrefix, r.id, path) // It outlasts a rename.
	req, err := http.NewRequest(method, address, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+by.Token)
	resp := httptest.NewRecorder()
	r.server.serveCall(resp, req, (*call).route)
	if resp.Code >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s as %s: %d %s", method, path, by.Login, resp.Code, resp.Body)
	}
	if answer == nil {
		return nil
	}
	return json.Unmarshal(resp.Body.Bytes(), answer)
}

// OpenIssue opens an issue and returns its number.
func (r *Repo) OpenIssue(by User, title, body string) (int, error) {
	var opened struct{ Number int }
	err := r.Call(by, http.MethodPost, "/issues", object{"title": title, "body": body}, &opened)
	return opened.Number, err
}

// Assign assigns an issue to login. As on GitHub, it silently does nothing if either account lacks the access.
func (r *Repo) Assign(by User, number int, login string) error {
	return r.onIssue(by, http.MethodPost, number, "/assignees", object{"assignees": []string{login}})
}

// Unassign removes login from an issue's assignees.
func (r *Repo) Unassign(by User, number int, login string) error {
	return r.onIssue(by, http.MethodDelete, number, "/assignees", object{"assignees": []string{login}})
}

// Comment comments on an issue or pull request.
func (r *Repo) Comment(by User, number int, body string) error {
	return r.onIssue(by, http.MethodPost, number, "/comments", object{"body": body})
}

// EditComment replaces the body of a comment on an issue or in a pull request's conversation.
func (r *Repo) EditComment(by User, id int64, body string) error {
	return r.Call(by, http.MethodPatch, fmt.Sprintf("/issues/comments/%d", id), object{"body": body}, nil)
}

// Label adds a label to an issue or pull request.
func (r *Repo) Label(by User, number int, name string) error {
	return r.onIssue(by, http.MethodPost, number, "/labels", object{"labels": []string{name}})
}

// Unlabel removes a label.
func (r *Repo) Unlabel(by User, number int, name string) error {
	return r.onIssue(by, http.MethodDelete, number, "/labels/"+url.PathEscape(name), nil)
}

// Reopen reopens an issue, or a pull request that was not merged.
func (r *Repo) Reopen(by User, number int) error {
	return r.onIssue(by, http.MethodPatch, number, "", object{"state": "open"})
}

// Edit replaces the title and body of an issue or pull request.
func (r *Repo) Edit(by User, number int, title, body string) error {
	return r.onIssue(by, http.MethodPatch, number, "", object{"title": title, "body": body})
}

// CloseIssue closes an issue, or a pull request without merging it.
func (r *Repo) CloseIssue(by User, number int) error {
	return r.onIssue(by, http.MethodPatch, number, "", object{"state": "closed"})
}

// Merge marks a pull request ready and merges it.
func (r *Repo) Merge(by User, number int) error {
	if err := r.MarkReady(by, number); err != nil {
		return err
	}
	return r.Call(by, http.MethodPut, fmt.Sprintf("/pulls/%d/merge", number), nil, nil)
}

// SetStatus posts a commit status.
func (r *Repo) SetStatus(by User, sha string, s Status) error {
	body := object{"context": s.Context, "state": s.State, "description": s.Description, "target_url": s.TargetURL}
	return r.Call(by, http.MethodPost, "/statuses/"+sha, body, nil)
}

func (r *Repo) onIssue(by User, method string, number int, path string, body object) error {
	return r.Call(by, method, fmt.Sprintf("/issues/%d%s", number, path), body, nil)
}
