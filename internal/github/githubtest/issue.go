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

// issue is an issue, or a pull request if pull is set. As on GitHub, the two share one sequence of numbers.
type issue struct {
	repo                             *Repo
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
	parent                           *issue
	children                         []*issue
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
	return each(filter(r.issues, func(i *issue) bool { return i.pull == nil }), (*issue).snapshot)
}

// Issue returns the issue or pull request with that number, or the zero Issue.
func (r *Repo) Issue(number int) Issue {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	if i := r.issue(strconv.Itoa(number)); i != nil {
		return i.snapshot()
	}
	return Issue{}
}

func (i *issue) snapshot() Issue {
	return Issue{
		Number: i.number, Title: i.title, Body: i.body, Author: i.author, URL: i.pageURL(),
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

func (i *issue) pageURL() string {
	if i.pull != nil {
		return fmt.Sprintf("%s/pull/%d", i.repo.URL, i.number)
	}
	return fmt.Sprintf("%s/issues/%d", i.repo.URL, i.number)
}

func (r *Repo) addIssue(by User, title, body string, p *pull) *issue {
	i := &issue{
		repo: r, id: r.server.nextID(), number: len(r.issues) + 1, title: title, body: body, author: by.Login,
		created: r.server.now(), updated: r.server.now(), pull: p,
	}
	r.issues = append(r.issues, i)
	return i
}

// announce records that an issue or pull request changed, and sends its webhook.
func (i *issue) announce(by User, action string, payload object) {
	i.updated = i.repo.server.now()
	payload["action"] = action
	if i.pull != nil {
		payload["number"] = i.number
		payload["pull_request"] = i.pullJSON()
		i.repo.emit(by, "pull_request", payload)
		return
	}
	payload["issue"] = i.json()
	i.repo.emit(by, "issues", payload)
}

func (i *issue) setOpen(by User, open bool, reason string) {
	if open == i.open() {
		return
	}
	action := "closed"
	i.closed = i.repo.server.now()
	i.stateReason = reason
	if open {
		action = "reopened"
		i.closed = time.Time{}
		i.stateReason = "reopened"
	}
	i.addEvent(action, object{"actor": i.repo.server.userJSON(by.Login)})
	i.announce(by, action, object{})
}

// setAssignees replaces the assignees. Like GitHub, it ignores logins without access.
func (i *issue) setAssignees(by User, logins []string) {
	r := i.repo
	logins = each(filter(logins, r.assignable), func(login string) string { return r.server.account(login).Login })
	changed := func(action, login string) {
		assignee := r.server.userJSON(login)
		// GitHub's listing of one issue's events gives the assignee as the actor.
		i.addEvent(action, object{"actor": assignee, "assignee": assignee, "assigner": r.server.userJSON(by.Login)})
		i.announce(by, action, object{"assignee": assignee})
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

func (i *issue) setLabels(by User, names []string) {
	changed := func(action string, l label) {
		actor := i.repo.server.userJSON(by.Login)
		i.addEvent(action, object{"actor": actor, "label": object{"name": l.name, "color": l.color}})
		i.announce(by, action, object{"label": l.json()})
	}
	for _, l := range i.labels {
		if !containsFold(names, l.name) {
			i.labels = filter(i.labels, func(other label) bool { return other != l })
			changed("unlabeled", l)
		}
	}
	for _, name := range names {
		l, exists := i.repo.findLabel(name)
		if !exists {
			l = i.repo.addLabel(name, "ededed")
		}
		if !slices.Contains(i.labels, l) {
			i.labels = append(i.labels, l)
			changed("labeled", l)
		}
	}
}

func (i *issue) addEvent(kind string, event object) {
	id := i.repo.server.nextID()
	event["event"] = kind
	event["created_at"] = i.repo.server.now()
	event["url"] = i.repo.apiURL("/issues/events/%d", id)
	i.events = append(i.events, identified(id, fill(event, nil, "commit_id commit_url performed_via_github_app")))
}

// sharedJSON has the fields that issues and pull requests have in common.
func (i *issue) sharedJSON() object {
	assignees := each(i.assignees, i.repo.server.userJSON)
	shared := object{
		"number":             i.number,
		"title":              i.title,
		"body":               orNull(i.body),
		"state":              i.state(),
		"html_url":           i.pageURL(),
		"user":               i.repo.server.userJSON(i.author),
		"labels":             each(i.labels, label.json),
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

func (i *issue) json() object {
	o := withLinks(identified(i.id, i.sharedJSON()), i.repo.apiURL("/issues/%d", i.number), "comments events labels")
	o["repository_url"] = i.repo.apiURL("")
	o["state_reason"] = orNull(i.stateReason)
	if i.pull != nil {
		pullURL := i.repo.apiURL("/pulls/%d", i.number)
		o["pull_request"] = withLinks(object{"html_url": i.pageURL()}, pullURL, "diff patch")
	}
	return o
}
