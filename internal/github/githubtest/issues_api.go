package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// listed returns the issues and pull requests that the request's state and keep select, in its order.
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

func listIssues(c *call) reply {
	since, _ := time.Parse(time.RFC3339, c.query("since"))
	hasAll := func(have []string, parameter string) bool {
		wanted := strings.FieldsFunc(c.query(parameter), func(r rune) bool { return r == ',' })
		return !slices.ContainsFunc(wanted, func(name string) bool { return !containsFold(have, name) })
	}
	return ok(each(c.listed(func(i *issue) bool {
		return !i.updated.Before(since) && hasAll([]string{i.author}, "creator") &&
			hasAll(i.assignees, "assignee") && hasAll(labelNames(i.labels), "labels")
	}), c.repo.issueJSON))
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func getIssue(c *call) reply { return ok(c.repo.issueJSON(c.issue)) }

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
	c.repo.announce(c.user, c.issue, "opened", object{})
	c.triage()
	return created(c.repo.issueJSON(c.issue))
}

// triage sets labels and assignees. GitHub silently drops those of a user who cannot push.
func (c *call) triage() {
	if c.input.Labels != nil && c.may(Write) {
		c.repo.setLabels(c.user, c.issue, c.input.Labels)
	}
	if c.input.Assignees != nil && c.may(Write) {
		c.repo.setAssignees(c.user, c.issue, c.input.Assignees)
	}
}

func editIssue(c *call) reply { return c.edit("Issue", c.repo.issueJSON) }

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
		c.repo.announce(c.user, i, "edited", object{})
	}
	if in.State != nil {
		c.repo.setOpen(c.user, i, *in.State == "open", cmp.Or(in.StateReason, "completed"))
	}
	c.triage()
	return ok(render(i))
}

func addAssignees(c *call) reply {
	if c.may(Write) {
		c.repo.setAssignees(c.user, c.issue, slices.Concat(c.issue.assignees, c.input.Assignees))
	}
	return created(c.repo.issueJSON(c.issue))
}

func removeAssignees(c *call) reply {
	staying := filter(c.issue.assignees, func(login string) bool { return !containsFold(c.input.Assignees, login) })
	c.repo.setAssignees(c.user, c.issue, staying)
	return getIssue(c)
}
