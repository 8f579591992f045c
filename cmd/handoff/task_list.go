package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/handoff/handoff/cmd/handoff/client"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const minTitleWidth = 20

// listing holds the flags of `handoff task list`.
type listing struct {
	repo, creator string
	states        []string
	since         time.Duration
	limit         int
}

func taskListCommand() *cobra.Command {
	l := &listing{}
	command := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List tasks, from the newest",
		Args:    cobra.NoArgs,
	}
	flags := command.Flags()
	flags.StringVarP(&l.repo, "repo", "R", "", "only those of `owner/repo`")
	flags.StringSliceVarP(&l.states, "state", "s", nil,
		"only those in these `phases` or states, such as needs_human or in_progress")
	flags.StringVar(&l.creator, "creator", "", "only those that the person of this `name` asked for")
	flags.DurationVar(&l.since, "since", 0, "only those updated within this time, such as 24h")
	flags.IntVarP(&l.limit, "limit", "L", 30, "the most tasks to list")
	return asClient(command, func(ctx context.Context, c *console, _ []string) error {
		tasks, err := l.fetch(ctx, c)
		switch {
		case err != nil:
			return err
		case c.json:
			sayJSON(tasks)
		case !isTerminal(os.Stdout):
			for _, t := range tasks {
				cells := append(cellsOf(t, t.ID, t.UpdatedAt.Format(time.RFC3339)), untrusted.Line(t.Name, 1000))
				say(strings.Join(cells, "\t"))
			}
		case len(tasks) == 0:
			note("No tasks match.")
		default:
			width, _, _ := term.GetSize(int(os.Stdout.Fd()))
			say(tableOf(tasks, width, time.Now()))
		}
		return nil
	})
}

func (l *listing) fetch(ctx context.Context, c *console) ([]client.Task, error) {
	if l.limit < 1 || l.since < 0 {
		return nil, misuse("--limit must be at least 1, and --since cannot be negative")
	}
	filter := client.Filter{Repo: l.repo}
	if l.since > 0 {
		filter.Since = time.Now().Add(-l.since)
	}
	// The server filters by GitHub's states, each of which covers one or more phases.
	for _, name := range l.states {
		states := statesFor(name)
		if states == nil {
			return nil, misuse("--state takes %v, or GitHub's [in_progress completed failed timed_out cancelled], "+
				"and not %q", task.Phases, name)
		}
		filter.States = append(filter.States, states...)
	}
	tasks := []client.Task{}
	for t, err := range c.Tasks(ctx, filter) {
		if err != nil {
			return nil, err
		}
		inState := len(l.states) == 0 || slices.Contains(l.states, t.State) ||
			slices.Contains(l.states, string(t.Phase))
		if inState && (l.creator == "" || strings.EqualFold(l.creator, t.Creator.Name)) {
			tasks = append(tasks, t)
			if len(tasks) == l.limit {
				break
			}
		}
	}
	return tasks, nil
}

// statesFor returns the GitHub states that cover the named phase or state, or nil if the name is neither.
func statesFor(name string) []string {
	if name == string(task.NeedsHuman) || name == "timed_out" {
		return []string{"failed", "timed_out"}
	}
	for _, phase := range task.Phases {
		state := task.Task{Phase: phase, Escalation: &task.Escalation{}}.State()
		if name == state || name == string(phase) {
			return []string{state}
		}
	}
	return nil
}

// cellsOf returns a task's row without the title. The title is added last, and gets whatever width is left.
func cellsOf(t client.Task, id, updated string) []string {
	pull := ""
	if t.PullRequest.Number != 0 {
		pull = fmt.Sprint("#", t.PullRequest.Number)
	}
	return []string{id, string(t.Phase), t.Repository.Name, pull, updated}
}

func tableOf(tasks []client.Task, width int, now time.Time) string {
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "ID\tPHASE\tREPOSITORY\tPR\tUPDATED\t\n")
	for _, t := range tasks {
		fmt.Fprint(table, strings.Join(cellsOf(t, shortID(t.ID), ago(now.Sub(t.UpdatedAt))), "\t"), "\t\n")
	}
	_ = table.Flush() // Writing to a strings.Builder cannot fail.
	rows := strings.Split(strings.TrimSuffix(aligned.String(), "\n"), "\n")
	titleWidth := max(minTitleWidth, width-utf8.RuneCountInString(rows[0]))
	rows[0] += "TITLE"
	for i, t := range tasks {
		rows[i+1] += untrusted.Line(t.Name, titleWidth)
	}
	return strings.Join(rows, "\n")
}

func ago(age time.Duration) string {
	switch {
	case age < time.Minute:
		return "now"
	case age < time.Hour:
		return fmt.Sprintf("%dm ago", age/time.Minute)
	case age < 48*time.Hour:
		return fmt.Sprintf("%dh ago", age/time.Hour)
	}
	return fmt.Sprintf("%dd ago", age/(24*time.Hour))
}
