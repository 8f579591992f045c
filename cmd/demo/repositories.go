package main

import (
	"context"

	"github.com/handoff/handoff/internal/task"
)

const (
	websiteName = "demo/website"
	// backupsName is added by its git URL, so Handoff treats it as a plain git repository.
	backupsName = "ops/backups"
)

// addTeamSetup adds what a team would have besides the sample repository: code owners, two more repositories, a
// fact in memory and an automation.
func addTeamSetup(ctx context.Context, handoff *handoffProcess, fakes *standIns) error {
	owners := map[string]string{".github/CODEOWNERS": "/bin/ @demo/commands\n/data/ @" + maintainer + "\n"}
	if _, err := fakes.repo.Commit(fakes.maintainer, "main", "Name the code owners", owners); err != nil {
		return err
	}
	if _, err := fakes.addRepository(websiteName, "other/website"); err != nil {
		return err
	}
	backups, err := fakes.addRepository(backupsName, "other/backups")
	if err != nil {
		return err
	}
	const runTests = `for t in tests/test_*.sh; do echo "$t"; sh "$t" || exit; done`
	for _, repository := range []map[string]any{
		{"name": websiteName, "checks": []task.Check{{Name: "links", Run: "sh tests/links.sh"}}},
		{"name": backupsName, "git_url": backups.URL + ".git", "git_token": fakes.machine.Token,
			"checks": []task.Check{{Name: "tests", Run: runTests}}},
	} {
		if err := handoff.call(ctx, "POST", "/api/repos", repository, nil); err != nil {
			return err
		}
	}
	if err := handoff.call(ctx, "POST", "/api/repos/"+websiteName+"/memories", knownFact, nil); err != nil {
		return err
	}
	return handoff.call(ctx, "POST", "/api/repos/"+sampleName+"/automations", map[string]any{
		"name": "Weekly README check", "prompt": "Compare the README with the commands in bin, and correct it.",
		"cron": "0 9 * * mon", "time_zone": "Europe/London",
	}, nil)
}
