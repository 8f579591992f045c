package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/untrusted"
)

const checkTimeout = 30 * time.Second

// finding is the result of one of the doctor's checks. Its status is ok, warning, failed or skipped.
type finding struct {
	Name    string   `json:"name"`
	Status  string   `json:"status"`
	Message string   `json:"message"`
	Fix     string   `json:"fix,omitempty"`
	Details []string `json:"details,omitempty"`
}

const statusFailed = "failed"

func okFinding(name, message string, details ...string) finding {
	return finding{Name: name, Status: "ok", Message: message, Details: details}
}

func warningFinding(name, message, fix string) finding {
	return finding{Name: name, Status: "warning", Message: message, Fix: fix}
}

// failedFinding reports an error. The error's own fix, if it has one, is more specific and replaces the given fix.
func failedFinding(name string, err error, fix string) finding {
	if own := fault.Of(err).Fix; own != "" {
		fix = own
	}
	return finding{Name: name, Status: statusFailed, Message: err.Error(), Fix: fix}
}

func doctorCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Test git, the sandbox, the models, GitHub, the database and the queue, and say how to fix each",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx := untilSignal(cmd.Context())
			findings := runChecks(ctx)
			if ctx.Err() != nil {
				return exitInterrupted
			}
			if asJSON {
				sayJSON(findings)
			}
			for _, f := range findings {
				if !asJSON {
					say(f.String())
				}
				if f.Status == statusFailed {
					err = errReported
				}
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the findings as JSON")
	return command
}

func (f finding) String() string {
	lines := append(strings.Split(f.Message, "\n"), f.Details...)
	if f.Fix != "" {
		lines = append(lines, "Fix: "+untrusted.Sentence(f.Fix))
	}
	return fmt.Sprintf("%-9s%-10s%s", f.Status, f.Name, strings.Join(lines, "\n"+strings.Repeat(" ", 19)))
}

func runChecks(ctx context.Context) []finding {
	c, err := loadConfig(os.Getenv)
	if err != nil {
		return []finding{failedFinding("settings", err, "Correct these variables, and run this again."), checkGit(ctx)}
	}
	inst := &installation{config: c}
	opening, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	database := inst.open(opening)
	defer inst.close()
	letContainersRead()

	ctx, cancel = context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	checks := []func(context.Context) finding{
		checkGit,
		inst.forWorkers("sandbox", inst.checkSandbox),
		inst.forWorkers("images", inst.checkContainers),
		inst.forWorkers("limits", inst.checkLimits),
		inst.checkModels,
		inst.checkGitHub,
		inst.checkRepositories,
		inst.checkQueue,
	}
	if c.OSVURL != "" {
		checks = append(checks, inst.checkOSV)
	}
	findings := make([]finding, len(checks))
	var group sync.WaitGroup
	for i, check := range checks {
		group.Go(func() { findings[i] = check(ctx) })
	}
	group.Wait()
	return append(findings, database)
}
