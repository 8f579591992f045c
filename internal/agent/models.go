package agent

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/handoff/handoff/internal/model"
)

// Model is one that an agent can use.
type Model struct {
	Client model.Client
	// Name is an admin's name for it, and AtProvider the provider's. A profile may give either.
	Name, AtProvider string
	// Window is the most tokens in a request. Zero leaves it to the provider to say when that is passed.
	Window int64
}

// NewModel connects to a configured model.
func NewModel(config model.Config) (Model, error) {
	client, err := model.New(config)
	return Model{Client: client, Name: config.Model, AtProvider: config.Model, Window: int64(config.Window())}, err
}

// pickModel returns the first of a role's models that is configured, or else the inherited one and a notice.
func pickModel(configured []Model, role role, inherited Model) (picked Model, notice string) {
	for _, label := range role.models {
		for _, m := range configured {
			if strings.EqualFold(label, m.Name) || namesModel(label, m.Name) || namesModel(label, m.AtProvider) {
				return m, ""
			}
		}
		if strings.EqualFold(label, "inherit") || strings.EqualFold(label, "auto") {
			return inherited, ""
		}
	}
	if len(role.models) > 0 {
		notice = fmt.Sprintf("The agent %s asks for the model %s, which is not configured, so it uses %s.",
			role.name, strings.Join(role.models, " or "), inherited.Name)
	}
	return inherited, notice
}

// namesModel matches an editor's label, such as "Claude Sonnet 4.5 (copilot)", to a name such as
// "anthropic/claude-sonnet-4-5-20250929". Claude's bare family names, such as "sonnet", match too.
func namesModel(label, name string) bool {
	label, _, _ = strings.Cut(label, "(")
	wanted := modelWords(label)
	have := modelWords(name)
	return wanted != "" &&
		(wanted == have || !strings.Contains(wanted, "-") && strings.HasPrefix(have+"-", "claude-"+wanted+"-"))
}

func modelWords(name string) string {
	name = strings.ToLower(name[strings.LastIndex(name, "/")+1:])
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, word := range words {
		if isDate := (len(word) == 4 || len(word) == 8) && strings.HasPrefix(word, "20"); isDate || word == "latest" {
			return strings.Join(words[:i], "-")
		}
	}
	return strings.Join(words, "-")
}
