package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// listed returns a page of the issues and pull requests that match the request's state and keep, in the requested
// order.
func (c *call) listed(keep func(*issue) bool) []*issue {
	state := cmp.Or(c.query("state"), "open")
	found := filter(c.repo.issues, func(i *issue) bool { return (state == "all" || state == i.state()) && keep(i) })
	if c.query("sort") == "updated" {
		slices.SortStableFunc(found, func(a, b *issue) int { return a.updated.Compare(b.updated) })
	}
	if c.query("direction") != "asc" {
		slices.Reverse(found)
	}
	return pageOf(c, found)
}

// listIssues refuses page 100 without a cursor, as GitHub does. The stand-in's cursor has no meaning of its own.
func listIssues(c *call) reply {
	if page, _ := strconv.Atoi(c.query("page")); page >= 100 && c.query("after") == "" {
		return refuse(http.StatusUnprocessableEntity,
			"Pagination with the page parameter is not supported for large datasets")
	}
	query := c.URL.Query()
	query.Set("after", "cursor")
	c.Request = c.Clone(c.Context())
	c.URL.RawQuery = query.Encode() // The links to other pages repeat the query.
	since, _ := time.Parse(time.RFC3339, c.query("since"))
	hasAll := func(have []string, parameter string) bool {
		wanted := strings.FieldsFunc(c.query(parameter), func(r rune) bool { return r == ',' })
		return !slices.ContainsFunc(wanted, func(name string) bool { return !containsFold(have, name) })
	}
	return ok(each(c.listed(func(i *issue) bool {
		return !i.updated.Before(since) && hasAll([]string{i.author}, "creator") &&
			hasAll(i.assignees, "assignee") && hasAll(labelNames(i.labels), "labels")
	}), (*issue).json))
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func getIssue(c *call) reply { return ok(c.issue.json()) }

func listEvents(c *call) reply { return ok(pageOf(c, c.issue.events)) }

// checkInput applies the limits that issues, pull requests and comments share.
func (c *call) checkInput(resource string) (failure reply, failed bool) {
	for _, field := range []struct {
		name  string
		value *string
		limit int
	}{{"title", c.input.Title, 256}, {"body", c.input.Body, 65536}} {
		if utf8.RuneCountInString(text(field.value)) > field.limit {
			message := fmt.Sprintf("%s is too long (maximum is %d characters)", field.name, field.limit)
			return invalid(resource, object{"code": "custom", "field": field.name, "message": message}), true
		}
	}
	if len(filter(c.input.Assignees, c.repo.assignable)) < len(c.input.Assignees) {
		return badField(resource, "assignees", "invalid"), true
	}
	return reply{}, false
}

func createIssue(c *call) reply {
	if c.repo.config.IssuesDisabled {
		return refuse(http.StatusGone, "Issues are disabled for this repo")
	}
	if text(c.input.Title) == "" {
		return badField("Issue", "title", "missing_field")
	}
	if failure, failed := c.checkInput("Issue"); failed {
		return failure
	}
	c.issue = c.repo.addIssue(c.user, *c.input.Title, text(c.input.Body), nil)
	c.issue.announce(c.user, "opened", object{})
	c.triage()
	return created(c.issue.json())
}

// triage sets labels and assignees. Like GitHub, it silently ignores them if the caller cannot push.
func (c *call) triage() {
	if c.input.Labels != nil && c.may(Write) {
		c.issue.setLabels(c.user, c.input.Labels)
	}
	if c.input.Assignees != nil && c.may(Write) {
		c.issue.setAssignees(c.user, c.input.Assignees)
	}
}

func editIssue(c *call) reply { return c.edit("Issue", (*issue).json) }

func (c *call) edit(resource string, render func(*issue) object) reply {
	i := c.issue
	in := c.input
	if i.author != c.user.Login && !c.may(Write) {
		return forbidden
	}
	if failure, failed := c.checkInput(resource); failed {
		return failure
	}
	if text(in.State) == "open" && i.pull != nil && i.pull.mergeSHA != "" {
		return badField(resource, "state", "invalid")
	}
	if in.Title != nil || in.Body != nil {
		i.title = *cmp.Or(in.Title, &i.title)
		i.body = *cmp.Or(in.Body, &i.body)
		i.announce(c.user, "edited", object{})
	}
	if in.State != nil {
		i.setOpen(c.user, *in.State == "open", cmp.Or(in.StateReason, "completed"))
	}
	c.triage()
	return ok(render(i))
}

func addAssignees(c *call) reply {
	if c.may(Write) {
		c.issue.setAssignees(c.user, slices.Concat(c.issue.assignees, c.input.Assignees))
	}
	return created(c.issue.json())
}

func removeAssignees(c *call) reply {
	staying := filter(c.issue.assignees, func(login string) bool { return !containsFold(c.input.Assignees, login) })
	c.issue.setAssignees(c.user, staying)
	return getIssue(c)
}
