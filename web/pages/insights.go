package pages

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

// insightHandlers serves the charts of outcomes and cost.
type insightHandlers struct {
	access *access.Checker
	tasks  *delegate.Tasks
	html   *Renderer
}

func (h *insightHandlers) route(routes *httpx.Routes) {
	routes.Get(insightsPath, httpx.SignedIn, h.showInsights)
}

const (
	insightsPath = "/insights"
	// maxGroupsShown bounds the page. The API has them all.
	maxGroupsShown = 50
)

var causeLabels = map[task.EscalationKind]string{
	task.ChecksFailed: "Checks kept failing",
	task.SetupBroken:  "The setup was broken",
	task.GaveUp:       "The agent gave up",
	task.TimedOut:     "Out of time or turns",
	task.Blocked:      "Blocked by a fault",
	task.Outage:       "An outage",
	task.OverBudget:   "A budget",
	"unknown":         "Not recorded",
}

type insightsView struct {
	*form
	Total           store.Figures
	Period, LastDay string
	By              store.Dimension
	Plots           []plot
	Causes          []cause
	Groups, Steps   figureTable
	GroupsLeftOut   int
}

type cause struct {
	Label string
	measurement
}

type figureTable struct {
	Heading  string
	Measures []measure
	Rows     []figureRow
}

type figureRow struct {
	store.Figures
	Label, Link  string
	Measurements []measurement
}

func (h *insightHandlers) showInsights(c *gin.Context) error {
	ctx := c.Request.Context()
	user := httpx.VisitorOf(c).User
	query := c.Request.URL.Query()
	days, err := httpx.WholeNumber("days", query.Get("days"))
	if err != nil {
		return err
	}
	days = cmp.Or(days, delegate.DefaultInsightDays)
	filter, insights, err := h.tasks.Insights(ctx, user, delegate.InsightQuery{
		Days: int(days), Until: query.Get("until"), By: query.Get("by"),
		Repository: query.Get("repository"), Agent: query.Get("agent"), Model: query.Get("model"),
	})
	if err != nil {
		return err
	}
	accessible, err := h.access.Accessible(ctx, user)
	if err != nil {
		return err
	}
	query.Set("days", strconv.FormatInt(days, 10))
	view := insightsView{form: newForm(c, "insights", query), Total: insights.Total, By: filter.By}
	view.offerFilters(httpx.ListOf(accessible, func(a access.Repository) string { return a.Name }))
	view.showOverTime(filter, insights)
	view.showGroups(insights.Groups)
	view.showCauses()
	return h.html.Page(c, http.StatusOK, "insights", "Insights", view)
}

// offerFilters fills the menus of days and repositories. If the address names a value that a menu lacks, the menu gains
// a choice for it, so that the form always matches what the page shows.
func (v *insightsView) offerFilters(repositories []string) {
	v.labels = map[string]map[string]string{
		"days":       {},
		"repository": {"": "All repositories", delegate.NoValue: "Not found"},
	}
	v.choices["days"] = []string{"7", "30", "90", "365"}
	v.choices["repository"] = append([]string{""}, repositories...)
	for name, other := range map[string]string{"days": v.Value("days"), "repository": delegate.NoValue} {
		i := slices.IndexFunc(v.choices[name],
			func(choice string) bool { return strings.EqualFold(choice, v.Value(name)) })
		if i < 0 {
			i = len(v.choices[name])
			v.choices[name] = append(v.choices[name], other)
		}
		v.values.Set(name, v.choices[name][i])
	}
	for _, days := range v.choices["days"] {
		n, _ := strconv.Atoi(days)
		v.labels["days"][days] = task.Count(n, "day")
	}
}

// With returns the page's address with one parameter changed.
func (v insightsView) With(name, value string) string {
	query := url.Values{}
	for _, known := range []string{"days", "until", "by", "repository", "agent", "model"} {
		if kept := v.Value(known); known == name && value != "" {
			query.Set(name, value)
		} else if known != name && kept != "" {
			query.Set(known, kept)
		}
	}
	return insightsPath + "?" + query.Encode()
}

// Label returns the text to show for a repository, an agent or a model.
func (insightsView) Label(dimension store.Dimension, value string) string {
	switch {
	case value != "" && value != delegate.NoValue:
		return value
	case dimension == store.ByAgent:
		return "Default agent"
	}
	return "No model used"
}

func (v *insightsView) showOverTime(filter store.InsightFilter, insights store.Insights) {
	const day, date = 24 * time.Hour, "2 Jan 2006"
	v.Period = filter.Since.Format(date) + " to " + filter.Until.Add(-day).Format(date)
	v.LastDay = filter.Until.Add(-day).Format(time.DateOnly)
	v.Steps = tableOf("Day", insights.Steps)
	layout := "2 Jan"
	if filter.Step > day {
		v.Steps.Heading = task.Count(int(filter.Step/day), "day") + " from"
		layout = date
	}
	labels := make([]string, len(insights.Steps))
	for i := range labels {
		labels[i] = filter.Start(i).Format(layout)
		v.Steps.Rows[i].Label = labels[i]
	}
	total := insights.Total
	v.Plots = []plot{
		mergeRate.plot(insights, labels, outcomesOf(total)),
		timeToReview.plot(insights, labels,
			"Median of "+task.Count(len(total.ReviewSeconds), "pull request")+", from ready to first review"),
		costPerMerge.plot(insights, labels,
			"All tasks' cost ("+total.CostText()+") over those merged. "+total.Caveat()),
	}
}

// outcomesOf says what became of the changes that tasks proposed.
func outcomesOf(f store.Figures) string {
	text := task.Grouped(f.Merged) + " merged"
	if f.Reverted > 0 {
		text += " (" + task.Grouped(f.Reverted) + " later reverted)"
	}
	text += fmt.Sprintf(
		", %s closed, %s still open",
		task.Grouped(f.Closed),
		task.Grouped(f.Proposed-f.Merged-f.Closed),
	)
	if f.Reverts > 0 {
		text += ". This leaves out " + task.Count(int(f.Reverts), "merged revert") + "."
	}
	return text
}

func (v *insightsView) showGroups(groups []store.Figures) {
	slices.SortStableFunc(groups, func(a, b store.Figures) int { return cmp.Compare(b.Tasks, a.Tasks) })
	v.GroupsLeftOut = max(0, len(groups)-maxGroupsShown)
	v.Groups = tableOf(strings.ToUpper(string(v.By[:1]))+string(v.By[1:]), groups[:len(groups)-v.GroupsLeftOut])
	for i, row := range v.Groups.Rows {
		v.Groups.Rows[i].Label = v.Label(v.By, row.Name)
		v.Groups.Rows[i].Link = v.With(string(v.By), cmp.Or(row.Name, delegate.NoValue))
	}
}

func (v *insightsView) showCauses() {
	counts := v.Total.Escalations
	kinds := slices.SortedFunc(maps.Keys(counts), func(a, b task.EscalationKind) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	for _, kind := range kinds {
		bar := measurement{
			Text:  task.Grouped(counts[kind]),
			Share: hundredths(100 * float64(counts[kind]) / float64(counts[kinds[0]])),
		}
		v.Causes = append(v.Causes, cause{cmp.Or(causeLabels[kind], string(kind)), bar})
	}
}

func tableOf(heading string, figures []store.Figures) figureTable {
	table := figureTable{
		Heading:  heading,
		Measures: measures,
		Rows:     httpx.ListOf(figures, func(f store.Figures) figureRow { return figureRow{Figures: f} }),
	}
	for _, m := range measures {
		measurements, _ := m.of(figures)
		for i, r := range measurements {
			table.Rows[i].Measurements = append(table.Rows[i].Measurements, r)
		}
	}
	return table
}
