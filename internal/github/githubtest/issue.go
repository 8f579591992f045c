package githubtest

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// Issue is a copy of an issue's state. People appear by login.
type Issue struct {
	Number                   int
	Title, Body, Author, URL string
	Open                     bool
	// StateReason is completed or not_planned on a closed issue.
	StateReason       string
	Labels, Assignees []string
	Comments          []Comment
	Reactions         []Reaction
}

// Comment is a comment on an issue or pull request.
type Comment struct {
	ID               int64
	Author, Body     string
	Created, Updated time.Time
	Reactions        []Reaction
}

// Reaction is a reaction to an issue or a comment, such as eyes.
type Reaction struct {
	ID              int64
	Author, Content string
	Created         time.Time
}

// issue is also the part that a pull request shares with issues, their numbering included.
type issue struct {
	id                               int64
	number                           int
	title, body, author, stateReason string
	created, updated, closed         time.Time
	labels                           []label
	assignees                        []string
	comments                         []Comment
	reactions                        []Reaction
	events                           []object
	pull                             *pull
	parent                           *placedIssue
	children                         []placedIssue
}

func (i *issue) open() bool { return i.closed.IsZero() }

func (i *issue) state() string {
	if i.open() {
		return "open"
	}
	return "closed"
}

// Issues returns the issues, open or closed, oldest first. It leaves out pull requests.
func (r *Repo) Issues() []Issue {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	return each(filter(r.issues, func(i *issue) bool { return i.pull == nil }), r.copyIssue)
}

// Issue returns the issue or pull request with that number, or the zero Issue.
func (r *Repo) Issue(number int) Issue {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	if i := r.issue(strconv.Itoa(number)); i != nil {
		return r.copyIssue(i)
	}
	return Issue{}
}

func (r *Repo) copyIssue(i *issue) Issue {
	return Issue{
		Number: i.number, Title: i.title, Body: i.body, Author: i.author, URL: r.pageURL(i),
		Open: i.open(), StateReason: i.stateReason, Labels: labelNames(i.labels),
		Assignees: slices.Clone(i.assignees), Comments: slices.Clone(i.comments), Reactions: slices.Clone(i.reactions),
	}
}

func (r *Repo) issue(number string) *issue {
	if n, err := strconv.Atoi(number); err == nil && n >= 1 && n <= len(r.issues) {
		return r.issues[n-1]
	}
	return nil
}

func (r *Repo) pageURL(i *issue) string {
	if i.pull != nil {
		return fmt.Sprintf("%s/pull/%d", r.URL, i.number)
	}
	return fmt.Sprintf("%s/issues/%d", r.URL, i.number)
}

func (r *Repo) addIssue(by User, title, body string, p *pull) *issue {
	i := &issue{
		id: r.server.nextID(), number: len(r.issues) + 1, title: title, body: body, author: by.Login,
		created: r.server.now(), updated: r.server.now(), pull: p,
	}
	r.issues = append(r.issues, i)
	return i
}

// announce records that an issue or pull request changed, and sends its webhook.
func (r *Repo) announce(by User, i *issue, action string, payload object) {
	i.updated = r.server.now()
	payload["action"] = action
	if i.pull != nil {
		payload["number"] = i.number
		payload["pull_request"] = r.pullJSON(i)
		r.emit(by, "pull_request", payload)
		return
	}
	payload["issue"] = r.issueJSON(i)
	r.emit(by, "issues", payload)
}

func (r *Repo) setOpen(by User, i *issue, open bool, reason string) {
	if open == i.open() {
		return
	}
	action := "closed"
	i.closed = r.server.now()
	i.stateReason = reason
	if open {
		action = "reopened"
		i.closed = time.Time{}
		i.stateReason = "reopened"
	}
	r.addEvent(i, action, object{"actor": r.server.userJSON(by.Login)})
	r.announce(by, i, action, object{})
}

// setAssignees ignores, as GitHub does, those who have no access.
func (r *Repo) setAssignees(by User, i *issue, logins []string) {
	logins = each(filter(logins, r.assignable), func(login string) string { return r.server.account(login).Login })
	changed := func(action, login string) {
		assignee := r.server.userJSON(login)
		// GitHub's listing for one issue gives the assignee as the actor.
		r.addEvent(i, action, object{"actor": assignee, "assignee": assignee, "assigner": r.server.userJSON(by.Login)})
		r.announce(by, i, action, object{"assignee": assignee})
	}
	for _, login := range i.assignees {
		if !slices.Contains(logins, login) {
			i.assignees = filter(i.assignees, func(other string) bool { return other != login })
			changed("unassigned", login)
		}
	}
	for _, login := range logins {
		if !slices.Contains(i.assignees, login) {
			i.assignees = append(i.assignees, login)
			changed("assigned", login)
		}
	}
}

func (r *Repo) assignable(login string) bool { return r.permission(login) > None }

func (r *Repo) setLabels(by User, i *issue, names []string) {
	changed := func(action string, l label) {
		r.addEvent(i, action,
			object{"actor": r.server.userJSON(by.Login), "label": object{"name": l.name, "color": l.color}})
		r.announce(by, i, action, object{"label": r.labelJSON(l)})
	}
	for _, l := range i.labels {
		if !containsFold(names, l.name) {
			i.labels = filter(i.labels, func(other label) bool { return other != l })
			changed("unlabeled", l)
		}
	}
	for _, name := range names {
		l, exists := r.findLabel(name)
		if !exists {
			l = r.addLabel(name, "ededed")
		}
		if !slices.Contains(i.labels, l) {
			i.labels = append(i.labels, l)
			changed("labeled", l)
		}
	}
}

func (r *Repo) addEvent(i *issue, kind string, event object) {
	id := r.server.nextID()
	event["event"] = kind
	event["created_at"] = r.server.now()
	event["url"] = r.apiURL("/issues/events/%d", id)
	i.events = append(i.events, identified(id, fill(event, nil, "commit_id commit_url performed_via_github_app")))
}

// sharedJSON has the fields that issues and pull requests have in common.
func (r *Repo) sharedJSON(i *issue) object {
	assignees := each(i.assignees, r.server.userJSON)
	shared := object{
		"number":             i.number,
		"title":              i.title,
		"body":               orNull(i.body),
		"state":              i.state(),
		"html_url":           r.pageURL(i),
		"user":               r.server.userJSON(i.author),
		"labels":             each(i.labels, r.labelJSON),
		"assignee":           nil,
		"assignees":          assignees,
		"created_at":         i.created,
		"updated_at":         i.updated,
		"closed_at":          orNull(i.closed),
		"comments":           len(i.comments),
		"milestone":          nil,
		"locked":             false,
		"author_association": "COLLABORATOR",
	}
	if len(assignees) > 0 {
		shared["assignee"] = assignees[0]
	}
	return shared
}

func (r *Repo) issueJSON(i *issue) object {
	o := withLinks(identified(i.id, r.sharedJSON(i)), r.apiURL("/issues/%d", i.number), "comments events labels")
	o["repository_url"] = r.apiURL("")
	o["state_reason"] = orNull(i.stateReason)
	if i.pull != nil {
		o["pull_request"] = withLinks(object{"html_url": r.pageURL(i)}, r.apiURL("/pulls/%d", i.number), "diff patch")
	}
	return o
}
