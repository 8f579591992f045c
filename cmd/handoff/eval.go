package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/cmd/handoff/client"
	"github.com/handoff/handoff/internal/task"
)

const (
	evalPollInterval = 250 * time.Millisecond
	// evalPatience is how long the command waits for a server that has stopped answering, as during a restart.
	evalPatience = 5 * time.Minute
)

// evaluation is one run of `handoff eval`.
type evaluation struct {
	client.EvalRequest
	target
	resume, stop string
	yes          bool
}

func evalCommand() *cobra.Command {
	e := &evaluation{}
	command := &cobra.Command{
		Use:   "eval",
		Short: "Compare models and agents on changes from a repository's history",
		Args:  cobra.NoArgs,
	}
	flags := command.Flags()
	e.registerTarget(flags)
	flags.IntVar(&e.Last, "last", 20, "use the newest `N` cases")
	flags.StringArrayVar(&e.Models, "model", nil, "the `name` of one of the server's models; repeat it to compare")
	flags.StringArrayVar(&e.Engines, "engine", nil, "an engine's `name`, or built-in; repeat it to compare")
	flags.StringArrayVar(&e.Efforts, "reasoning-effort", nil, "a reasoning `effort`; repeat it to compare")
	flags.StringArrayVar(&e.Agents, "agent", nil, "the `ID` of a custom agent, or default; repeat it to compare")
	flags.StringVar(&e.Instructions, "instructions", "", "compare this `branch`'s instructions with the default's")
	flags.Float64Var(&e.BudgetUSD, "budget", 0, "stop once the run has spent this many `dollars` (default 25)")
	flags.BoolVarP(&e.yes, "yes", "y", false, "start after the estimate without asking")
	flags.StringVar(&e.resume, "resume", "", "follow the run with this `ID`, instead of creating one")
	flags.StringVar(&e.stop, "stop", "", "stop the run with this `ID`")
	return asClient(command, func(ctx context.Context, c *console, _ []string) error {
		if e.Last < 1 || flags.Changed("budget") && !(e.BudgetUSD > 0) {
			return misuse("--last and --budget must be above 0")
		}
		return e.run(ctx, c)
	})
}

func (e *evaluation) run(ctx context.Context, c *console) error {
	if err := e.findRepository(ctx, c); err != nil {
		return err
	}
	run, err := e.open(ctx, c)
	if err != nil {
		return err
	}
	note("Eval " + run.ID + ": " + run.URL)
	context.AfterFunc(ctx, func() { note("The run stays on the server. Use --resume or --stop with its ID.") })
	run, err = e.waitWhile(ctx, c, run.ID, "mining")
	if err != nil {
		return err
	}
	note("Found " + task.Count(run.Cases, "case") + ".")
	for _, rejected := range run.Rejected {
		note("Left out " + task.Count(rejected.Changes, "change") + ": " + rejected.Reason)
	}
	if run.State == "ready" {
		if err := e.start(ctx, c, run); err != nil {
			return err
		}
	}
	run, err = e.waitWhile(ctx, c, run.ID, "running")
	if err != nil {
		return err
	}
	return e.report(c, run)
}

func (e *evaluation) open(ctx context.Context, c *console) (client.Eval, error) {
	switch {
	case e.stop != "":
		if err := c.ActOnEval(ctx, e.repo.Name, e.stop, "stop"); err != nil {
			return client.Eval{}, err
		}
		return c.Eval(ctx, e.repo.Name, e.stop)
	case e.resume != "":
		return c.Eval(ctx, e.repo.Name, e.resume)
	}
	return c.CreateEval(ctx, e.repo.Name, e.EvalRequest)
}

// start shows the estimate. A script cannot be asked, and has the budget to protect it.
func (e *evaluation) start(ctx context.Context, c *console, run client.Eval) error {
	note(run.Estimate.Text)
	if canAsk() && !e.yes {
		agreed, err := confirm(ctx, "Start?", "--yes")
		if err != nil {
			return err
		}
		if !agreed {
			return errors.New("the run was not started; its page can still start it")
		}
	}
	return c.ActOnEval(ctx, e.repo.Name, run.ID, "start")
}

func (e *evaluation) waitWhile(ctx context.Context, c *console, id, state string) (client.Eval, error) {
	answered := time.Now()
	for {
		run, err := c.Eval(ctx, e.repo.Name, id)
		switch {
		case err == nil && run.State != state, client.Refused(err), err != nil && time.Since(answered) > evalPatience:
			return run, err
		case err == nil:
			answered = time.Now()
		}
		select {
		case <-ctx.Done():
			return run, ctx.Err()
		case <-time.After(evalPollInterval):
		}
	}
}

// report prints the results. It fails if the run was stopped by anything but this command.
func (e *evaluation) report(c *console, run client.Eval) error {
	if run.Reason != "" {
		note(run.Reason)
	}
	told := map[string]bool{run.Reason: true}
	for _, attempt := range run.Attempts {
		if attempt.Result == string(task.TrialVoid) && !told[attempt.Reason] {
			told[attempt.Reason] = true
			note("Not judged: " + attempt.Reason)
		}
	}
	if c.json {
		sayJSON(run.Raw)
	} else if len(run.Attempts) > 0 {
		say(scoreTable(run.Results) + "\n" + strings.Join(run.Caveats, "\n"))
	}
	if run.State == "stopped" && e.stop == "" {
		return errReported
	}
	return nil
}

func scoreTable(results []client.EvalResult) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CONTESTANT\tSOLVED\t95% INTERVAL\tCOST\tPER SOLVED CASE\tMEDIAN TIME")
	dollars := func(amount *float64) string {
		if amount == nil {
			return "-"
		}
		return task.Dollars(*amount).Rounded()
	}
	for _, r := range results {
		took := time.Duration(r.Seconds * float64(time.Second)).Round(time.Second)
		fmt.Fprintf(table, "%s\t%d of %d\t%.0f%% to %.0f%%\t%s\t%s\t%s\n", r.Label, r.Solved, r.Attempted,
			100*r.Interval[0], 100*r.Interval[1], dollars(r.Cost), dollars(r.PerSolved), took)
	}
	_ = table.Flush() // A strings.Builder cannot fail.
	return text.String()
}
