package local

import (
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/model"
)

var (
	// A variable whose name ends in one of these holds a credential.
	secretEndings = []string{"_TOKEN", "_API_KEY", "_APIKEY", "_SECRET", "_SECRET_KEY", "_ACCESS_KEY", "_PRIVATE_KEY", "_PAT"}
	secretNames   = append([]string{"HANDOFF_DATABASE_URL", "HANDOFF_REDIS_URL"}, model.KeyVariables...)
	// Through these files a command could change the later steps of a GitHub Actions job.
	jobFiles = []string{"GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"}
)

// environment is the process's, split into what commands get and what is masked wherever it shows.
type environment struct{ visible, secrets []string }

// scrub keeps credentials from commands and hooks. One that is passed on is still masked.
func scrub(environ, alsoSecret, passed []string, key string) environment {
	env := environment{secrets: []string{key}}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		endsName := func(ending string) bool { return strings.HasSuffix("_"+strings.ToUpper(name), ending) }
		isSecret := slices.Contains(secretNames, name) || slices.Contains(alsoSecret, name) || slices.ContainsFunc(secretEndings, endsName)
		if isSecret {
			env.secrets = append(env.secrets, strings.TrimSpace(value))
		}
		if !isSecret && !slices.Contains(jobFiles, name) || slices.Contains(passed, name) {
			env.visible = append(env.visible, entry)
		}
	}
	return env
}
