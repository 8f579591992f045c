package agent

import (
	_ "embed"
	"strings"
)

//go:embed prompt.md
var basePrompt string

// systemPrompt holds no date or count, and what varies comes last, so that providers can cache it.
func systemPrompt(cfg Config) string {
	return strings.TrimSpace(basePrompt + "\nThe working directory is " + cfg.Root + ". Relative paths start there.\n\n" + cfg.Briefing)
}
