package local

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/secret"
)

var (
	// secretWords mark a credential: any variable whose name has one of them between underscores.
	secretWords = strings.Fields("TOKEN KEY APIKEY SECRET SECRETS PASSWORD PASSWD PAT CREDENTIALS")
	secretNames = append([]string{"HANDOFF_DATABASE_URL", "HANDOFF_REDIS_URL"}, model.KeyVariables...)
	// Through these files a command could change the later steps of a GitHub Actions job.
	jobFiles = []string{"GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"}
)

// Environment splits the process's environment. Visible is the NAME=value entries that commands get, and Secrets is the
// values to mask in all output.
type Environment struct{ Visible, Secrets []string }

// Scrub removes credentials from the environment for commands and hooks. alsoSecret names further variables to remove,
// and keys are the model's. Variables named in passed stay visible, but a credential's value is still masked.
func Scrub(environ, alsoSecret, passed []string, keys ...string) Environment {
	env := Environment{Secrets: secret.Likely(keys...)}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
			// Not a credential, and git fails if GIT_CONFIG_COUNT counts a key that is missing.
			env.Visible = append(env.Visible, entry)
			continue
		}
		isSecretWord := func(word string) bool { return slices.Contains(secretWords, word) }
		isSecret := strings.HasPrefix(name, "COPILOT_MCP_") ||
			slices.Contains(secretNames, name) ||
			slices.Contains(alsoSecret, name) ||
			slices.ContainsFunc(strings.Split(strings.ToUpper(name), "_"), isSecretWord)
		// Do not mask a short plain word. A test database's password, such as "postgres", also appears in
		// code that the agent must read.
		isWord := len(value) < 12 && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz") == ""
		switch {
		case slices.Contains(alsoSecret, name):
			env.Secrets = append(env.Secrets, strings.TrimSpace(value))
		case isSecret && !isWord: // The name is only a hint, so a value such as "False" is left alone.
			env.Secrets = append(env.Secrets, secret.Likely(strings.TrimSpace(value))...)
		}
		if !isSecret && !slices.Contains(jobFiles, name) || slices.Contains(passed, name) {
			env.Visible = append(env.Visible, entry)
		}
	}
	return env
}

// checkMaskable refuses a variable that was named as a secret, and is too short to be kept from the model.
func checkMaskable(names []string) error {
	for _, name := range names {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" && len(value) < secret.MinLength {
			return fmt.Errorf("%s has fewer than %d characters, so it cannot be masked. "+
				"Unset it, or leave it out of --secret-env-vars", name, secret.MinLength)
		}
	}
	return nil
}
