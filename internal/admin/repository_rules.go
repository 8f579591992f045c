package admin

import (
	"io/fs"
	"path"
	"strings"

	"github.com/handoff/handoff/internal/agent/permission"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// Limits on a repository's settings.
const (
	MaxChecks       = 20
	maxCheckCommand = 8000
	maxPatterns     = 200
)

func changeRules(rules *task.Rules, change RepositoryChange) error {
	if err := changeChecks(&rules.Checks, change.Checks); err != nil {
		return err
	}
	if err := changePatterns(&rules.Permissions.Allow, change.Allow, "permissions.allow"); err != nil {
		return err
	}
	if err := changePatterns(&rules.Permissions.Deny, change.Deny, "permissions.deny"); err != nil {
		return err
	}
	if err := changePatterns(&rules.Permissions.Ask, change.Ask, "permissions.ask"); err != nil {
		return err
	}
	return changePushApproval(&rules.PushApproval, change.PushApproval)
}

func changePushApproval(setting, mode *string) error {
	switch {
	case mode == nil:
	case *mode == "risky":
		*setting = task.ApproveRisky
	case *mode == task.ApproveAlways, *mode == task.ApproveNever:
		*setting = *mode
	default:
		return refuse.Input("push_approval", "Pushes wait for approval when risky, always or never.")
	}
	return nil
}

func changeChecks(setting, checks *[]task.Check) error {
	if checks == nil {
		return nil
	}
	if len(*checks) > MaxChecks {
		return refuse.Input("checks", "A repository can have up to %d checks.", MaxChecks)
	}
	*setting = nil
	for i, check := range *checks {
		run := untrusted.Pasted(check.Run)
		if run == "" || len(run) > maxCheckCommand {
			return refuse.Input("checks", "Check %d needs a command to run, of up to %d characters.", i+1,
				maxCheckCommand)
		}
		sarif, isValid := sarifPath(check.SARIF)
		if !isValid {
			return refuse.Input("checks",
				"The SARIF file of check %d must be one file's path inside the repository, such as results.sarif.", i+1)
		}
		// Line returns the first line with text, so a check without a name is named after its command.
		*setting = append(*setting, task.Check{Name: untrusted.Line(check.Name+"\n"+run, 60), Run: run, SARIF: sarif})
	}
	return nil
}

const maxSARIFPath = 250

// sarifPath cleans the path of a check's SARIF file, which may be empty.
func sarifPath(typed string) (cleaned string, isValid bool) {
	typed = untrusted.Pasted(typed)
	if typed == "" {
		return "", true
	}
	cleaned = path.Clean(typed)
	top, _, _ := strings.Cut(cleaned, "/")
	isFile := cleaned != "." && !strings.HasSuffix(typed, "/") && !strings.ContainsAny(typed, "*$\\\n\x00")
	return cleaned, isFile && fs.ValidPath(cleaned) && top != ".git" && top != "~" && len(cleaned) <= maxSARIFPath
}

func changePatterns(setting, lines *[]string, field string) error {
	if lines == nil {
		return nil
	}
	*setting = nil
	for _, line := range *lines {
		line = untrusted.Pasted(line)
		if line == "" {
			continue
		}
		patterns, err := permission.Parse(line)
		if err != nil {
			return refuse.Because(field, err)
		}
		for _, pattern := range patterns {
			*setting = append(*setting, pattern.String())
		}
	}
	if len(*setting) > maxPatterns {
		return refuse.Input(field, "A list can have up to %d patterns.", maxPatterns)
	}
	return nil
}
