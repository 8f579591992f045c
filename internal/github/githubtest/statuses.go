package githubtest

import (
	"cmp"
	"slices"
	"time"
)

// Status is a commit status. State is pending, success, failure or error.
type Status struct{ Context, State, Description, TargetURL string }

type commitStatus struct {
	Status
	repo         *Repo
	id           int64
	sha, creator string
	created      time.Time
}

func (s commitStatus) json() object {
	return identified(s.id, object{
		"context": s.Context, "state": s.State, "description": orNull(s.Description), "target_url": orNull(s.TargetURL),
		"creator": s.repo.server.userJSON(s.creator), "avatar_url": nil, "url": s.repo.apiURL("/statuses/%s", s.sha),
		"created_at": s.created, "updated_at": s.created,
	})
}

func listStatuses(c *call) reply {
	return c.atCommit("ref", func(sha string) reply {
		statuses := filter(c.repo.statuses, func(s commitStatus) bool { return s.sha == sha })
		slices.Reverse(statuses)
		return ok(each(pageOf(c, statuses), commitStatus.json))
	})
}

func getCombinedStatus(c *call) reply {
	return c.atCommit("ref", func(sha string) reply {
		var latest []commitStatus
		for _, s := range slices.Backward(c.repo.statuses) {
			if s.sha == sha &&
				!slices.ContainsFunc(latest, func(newer commitStatus) bool { return newer.Context == s.Context }) {
				latest = append(latest, s)
			}
		}
		states := each(latest, func(s commitStatus) string { return s.State })
		state := "success"
		if slices.Contains(states, "failure") || slices.Contains(states, "error") {
			state = "failure"
		} else if len(states) == 0 || slices.Contains(states, "pending") {
			state = "pending"
		}
		return ok(withLinks(object{
			"state": state, "sha": sha, "total_count": len(latest), "repository": c.repo.json(),
			"statuses": each(pageOf(c, latest), commitStatus.json),
		}, c.repo.apiURL("/commits/%s/status", sha), "commit"))
	})
}

func createStatus(c *call) reply {
	in := c.input
	if !slices.Contains([]string{"pending", "success", "failure", "error"}, text(in.State)) {
		return badField("Status", "state", "invalid")
	}
	return c.atCommit("sha", func(sha string) reply {
		status := commitStatus{
			Status: Status{cmp.Or(in.Context, "default"), *in.State, in.Description, in.TargetURL},
			repo:   c.repo, id: c.server.nextID(), sha: sha, creator: c.user.Login, created: c.server.now(),
		}
		c.repo.statuses = append(c.repo.statuses, status)
		c.repo.emit(c.user, "status", fill(status.json(), sha, "sha"))
		return created(status.json())
	})
}
