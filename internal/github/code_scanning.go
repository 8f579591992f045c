package github

import (
	"context"
	"fmt"
	"net/url"
	"slices"
)

// CodeAlert is an open code scanning alert. Its number is the same on every branch that has it.
type CodeAlert struct {
	Number                    int
	Tool, Rule, Path, Message string
	Line                      int
}

// isCodeScanning reports whether the check is the one in which GitHub sums up a commit's code scanning.
func (c Check) isCodeScanning() bool {
	app := c.run.GetApp().GetSlug()
	return app == "github-advanced-security" || app == "github-code-scanning"
}

// CodeScanned reports whether GitHub has all of the commit's code scanning results. Its check is neutral when some are
// missing.
func (r CheckReport) CodeScanned() bool {
	return len(r.CodeScanning) > 0 && !slices.ContainsFunc(r.CodeScanning, func(c Check) bool {
		return c.Outcome != "success" && c.Outcome != "failure"
	})
}

// NewCodeAlerts returns the open alerts of a pull request that neither its base nor the default branch has. It returns
// false if the repository has no code scanning, or Handoff may not read it.
func (c *Client) NewCodeAlerts(ctx context.Context, repo string, pull int, base string) ([]CodeAlert, bool, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return nil, false, err
	}
	// A workflow analyses either the pull request's test merge or its head.
	alerts, offered, err := r.codeAlerts(ctx,
		fmt.Sprintf("refs/pull/%d/merge", pull), fmt.Sprintf("refs/pull/%d/head", pull))
	if err != nil || len(alerts) == 0 {
		return nil, offered, err
	}
	old, _, err := r.codeAlerts(ctx, "refs/heads/"+base, "")
	if err != nil {
		return nil, false, err
	}
	isOld := map[int]bool{}
	for _, alert := range old {
		isOld[alert.Number] = true
	}
	return slices.DeleteFunc(alerts, func(alert CodeAlert) bool { return isOld[alert.Number] }), true, nil
}

// codeAlerts lists the open alerts of the refs, of which an empty one is the default branch. It reports whether GitHub
// answered for any.
func (r repoClient) codeAlerts(ctx context.Context, refs ...string) (alerts []CodeAlert, offered bool, _ error) {
	for _, ref := range refs {
		filter := url.Values{"state": {"open"}}
		if ref != "" {
			filter.Set("ref", ref)
		}
		listed, err := listAs[codeAlertJSON](ctx, r, "/code-scanning/alerts", filter)
		err = r.classify(err, "listing the code scanning alerts of %s", r)
		if IsUnavailable(err) {
			continue
		}
		if err != nil {
			return nil, false, err
		}
		offered = true
		alerts = append(alerts, convert(listed, codeAlertJSON.alert)...)
	}
	return alerts, offered, nil
}

type codeAlertJSON struct {
	Number   int
	Tool     struct{ Name string }
	Rule     struct{ ID string }
	Instance struct {
		Message  struct{ Text string }
		Location struct {
			Path string
			Line int `json:"start_line"`
		}
	} `json:"most_recent_instance"`
}

func (a codeAlertJSON) alert() CodeAlert {
	return CodeAlert{
		Number: a.Number, Tool: a.Tool.Name, Rule: a.Rule.ID, Message: a.Instance.Message.Text,
		Path: a.Instance.Location.Path, Line: a.Instance.Location.Line,
	}
}
