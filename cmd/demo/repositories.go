package main

import (
	"context"

	"github.com/handoff/handoff/internal/task"
)

const (
	websiteName = "demo/website"
	// backupsName is enabled by its git URL, so it is plain git to Handoff.
	backupsName = "ops/backups"
)

// furnish adds what a team would have beside the sample repository: code owners, two more repositories and an automation.
func furnish(ctx context.Context, handoff *product, world *standIns) error {
	owners := map[string]string{".github/CODEOWNERS": "/bin/ @demo/commands\n/data/ @" + maintainer + "\n"}
	if _, err := world.repo.Commit(world.maintainer, "main", "Name the code owners", owners); err != nil {
		return err
	}
	if _, err := world.addRepository(websiteName, "other/website"); err != nil {
		return err
	}
	backups, err := world.addRepository(backupsName, "other/backups")
	if err != nil {
		return err
	}
	for _, repository := range []map[string]any{
		{"name": websiteName, "checks": []task.Check{{Name: "links", Run: "sh tests/links.sh"}}},
		{"name": backupsName, "git_url": backups.URL + ".git", "git_token": world.machine.Token,
			"checks": []task.Check{{Name: "tests", Run: `for t in tests/test_*.sh; do echo "$t"; sh "$t" || exit; done`}}},
	} {
		if err := handoff.call(ctx, "POST", "/api/repos", repository, nil); err != nil {
			return err
		}
	}
	return handoff.call(ctx, "POST", "/api/repos/"+sampleName+"/automations", map[string]any{
		"name": "Weekly README check", "prompt": "Compare the README with the commands in bin, and correct it.",
		"cron": "0 9 * * mon", "time_zone": "Europe/London",
	}, nil)
}
