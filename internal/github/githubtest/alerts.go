package githubtest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// CodeAlert is an open code scanning alert. Severity is error, warning or note.
type CodeAlert struct {
	Rule, Severity, Path, Message string
	Line                          int
	// Refs have the alert, such as refs/pull/1/merge. None means the default branch.
	Refs []string
}

// SecretAlert is an open secret scanning alert. Like an older server, the stand-in ignores hide_secret.
type SecretAlert struct{ Type, Secret string }

// AddCodeAlert adds an alert. They are numbered from 1. Until there is one, the repository has no code scanning.
func (r *Repo) AddCodeAlert(alert CodeAlert) {
	r.server.mu.Lock()
	defer r.server.unlock()
	r.codeAlerts = append(r.codeAlerts, alert)
}

// MoveCodeAlert changes the refs that have an alert.
func (r *Repo) MoveCodeAlert(number int, refs ...string) {
	r.server.mu.Lock()
	defer r.server.unlock()
	r.codeAlerts[number-1].Refs = refs
}

// AddSecretAlert adds an alert. They are numbered from 1.
func (r *Repo) AddSecretAlert(alert SecretAlert) {
	r.server.mu.Lock()
	defer r.server.unlock()
	r.secretAlerts = append(r.secretAlerts, alert)
}

// numbered adds to each alert its number and the other fields that all alerts have.
func (c *call) numbered(kind string, alerts []object) []object {
	for at, alert := range alerts {
		alert["number"] = at + 1
		alert["state"] = "open"
		alert["created_at"] = c.repo.created
		withLinks(alert, c.repo.apiURL("/%s/alerts/%d", kind, at+1), "html instances")
	}
	return alerts
}

func (c *call) codeAlertsJSON() []object {
	return c.numbered("code-scanning", each(c.repo.codeAlerts, func(a CodeAlert) object {
		return fill(object{
			"rule": object{"id": a.Rule, "severity": a.Severity},
			"tool": object{"name": "CodeQL"},
			"most_recent_instance": object{
				"message":  object{"text": a.Message},
				"location": object{"path": a.Path, "start_line": a.Line},
			},
		}, nil, "dismissed_by dismissed_at dismissed_reason")
	}))
}

func (c *call) secretAlertsJSON() []object {
	return c.numbered("secret-scanning", each(c.repo.secretAlerts, func(a SecretAlert) object {
		return object{"secret_type": a.Type, "secret": a.Secret}
	}))
}

func (c *call) alerts(all []object) reply {
	inState := func(alert object) bool { return alert["state"] == cmp.Or(c.query("state"), "open") }
	return ok(pageOf(c, filter(all, inState)))
}

func (c *call) alert(all []object) reply {
	if n, err := strconv.Atoi(c.PathValue("alert_number")); err == nil && n >= 1 && n <= len(all) {
		return ok(all[n-1])
	}
	return notFound
}

func listCodeAlerts(c *call) reply {
	if len(c.repo.codeAlerts) == 0 {
		return notFound
	}
	defaultRef := "refs/heads/" + c.repo.config.DefaultBranch
	ref := cmp.Or(c.query("ref"), defaultRef)
	if !strings.HasPrefix(ref, "refs/") {
		ref = "refs/heads/" + ref
	}
	var onRef []object
	for i, alert := range c.codeAlertsJSON() {
		refs := c.repo.codeAlerts[i].Refs
		if slices.Contains(refs, ref) || len(refs) == 0 && ref == defaultRef {
			onRef = append(onRef, alert)
		}
	}
	return c.alerts(onRef)
}

func getCodeAlert(c *call) reply { return c.alert(c.codeAlertsJSON()) }

func listSecretAlerts(c *call) reply { return c.alerts(c.secretAlertsJSON()) }

func getSecretAlert(c *call) reply { return c.alert(c.secretAlertsJSON()) }
