package local

import (
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/secret"
)

var (
	// A variable with one of these as a word of its name holds a credential.
	secretWords = strings.Fields("TOKEN KEY APIKEY SECRET SECRETS PASSWORD PASSWD PAT CREDENTIALS")
	secretNames = append([]string{"HANDOFF_DATABASE_URL", "HANDOFF_REDIS_URL"}, model.KeyVariables...)
	// Through these files a command could change the later steps of a GitHub Actions job.
	jobFiles = []string{"GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"}
)

// Environment is the process's, split into what commands get and what is masked wherever it shows.
type Environment struct{ Visible, Secrets []string }

// Scrub keeps credentials from commands and hooks. One that is passed on is still masked.
func Scrub(environ, alsoSecret, passed []string, key string) Environment {
	env := Environment{Secrets: []string{key}}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "GIT_CONFIG_KEY_") { // git refuses to start without one that it was promised.
			env.Visible = append(env.Visible, entry)
			continue
		}
		isSecret := strings.HasPrefix(name, "COPILOT_MCP_") || slices.Contains(secretNames, name) ||
			slices.Contains(alsoSecret, name) ||
			slices.ContainsFunc(strings.Split(strings.ToUpper(name), "_"),
				func(word string) bool { return slices.Contains(secretWords, word) })
		// A test database's password, such as "postgres", is also a word in the code that the agent must read.
		isWord := len(value) < 12 && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz") == ""
		if isSecret && (!isWord || slices.Contains(alsoSecret, name)) {
			env.Secrets = append(env.Secrets, strings.TrimSpace(value))
		}
		if !isSecret && !slices.Contains(jobFiles, name) || slices.Contains(passed, name) {
			env.Visible = append(env.Visible, entry)
		}
	}
	env.Secrets = secret.Likely(env.Secrets...)
	return env
}
