package githubtest

import (
	"net/http"
	"slices"
	"strings"
)

// AddTeam gives a team of the repository's owner access, so that it can be asked for a review.
func (r *Repo) AddTeam(slug string, members ...string) {
	r.server.mu.Lock()
	defer r.server.unlock()
	r.teams = append(r.teams, slug)
	owner, _, _ := strings.Cut(r.Name, "/")
	r.server.teamMembers[strings.ToLower(owner+"/"+slug)] = members
}

func listTeamMembers(c *call) reply {
	if !c.allows("members", "read") {
		return notForIntegrations
	}
	members, known := c.server.teamMembers[strings.ToLower(c.PathValue("org")+"/"+c.PathValue("team_slug"))]
	if !known {
		return notFound
	}
	return ok(each(pageOf(c, members), c.server.userJSON))
}

// requestReviewers refuses the whole request if one name is invalid, as GitHub does.
func requestReviewers(c *call) reply {
	r := c.repo
	i := c.issue
	in := c.input
	switch {
	case containsFold(in.Reviewers, i.author):
		return refuse(http.StatusUnprocessableEntity, "Review cannot be requested from pull request author.")
	case len(in.TeamReviewers) > 0 && !c.allows("members", "read"):
		return refuse(http.StatusUnprocessableEntity, "Could not resolve to a node with the global id of the team.")
	case slices.ContainsFunc(in.Reviewers, func(login string) bool { return !r.assignable(login) }),
		slices.ContainsFunc(in.TeamReviewers, func(slug string) bool { return !containsFold(r.teams, slug) }):
		return refuse(http.StatusUnprocessableEntity, "Reviews may only be requested from collaborators. "+
			"One or more of the users or teams you specified is not a collaborator of the "+r.Name+" repository.")
	}
	for _, login := range in.Reviewers {
		if !containsFold(i.pull.reviewers, login) {
			i.pull.reviewers = append(i.pull.reviewers, c.server.account(login).Login)
			i.announce(c.user, "review_requested", object{"requested_reviewer": c.server.userJSON(login)})
		}
	}
	for _, slug := range in.TeamReviewers {
		if !containsFold(i.pull.teams, slug) {
			i.pull.teams = append(i.pull.teams, slug)
			i.announce(c.user, "review_requested", object{"requested_team": object{"slug": slug}})
		}
	}
	return created(i.pullJSON())
}
