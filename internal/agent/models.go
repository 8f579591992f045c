package agent

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/handoff/handoff/internal/model"
)

// Model is a language model that an agent can use.
type Model struct {
	Client model.Client
	// Name is what an admin called the model, and AtProvider is the provider's name for it. A profile may use either.
	Name, AtProvider string
	// Window is the context window in tokens. If it is zero, compaction waits until the provider rejects a
	// request as too large.
	Window int64
	// Blind means that the model is known not to see images.
	Blind bool
	// SelfHosted means that the server is not a known provider's, so its real window may be smaller than Window.
	SelfHosted bool
	// MaxTools is how many tools a request may have, or zero for any number.
	MaxTools int
	// Formats and Effort are for an engine, which writes its own requests.
	Formats []string
	Effort  string
	// Fallback, if set, takes over when this model stays unavailable or declines to answer.
	Fallback *Model
}

// NewModel connects to a configured model.
func NewModel(config model.Config) (Model, error) {
	client, err := model.New(config)
	return Model{
		Client:     client,
		Name:       config.Model,
		AtProvider: config.Model,
		Window:     int64(config.Window()),
		Blind:      !config.SeesImages(),
		SelfHosted: config.SelfHosted(),
		MaxTools:   config.MaxTools(),
		Formats:    config.Formats(),
		Effort:     config.EffortToSend(),
	}, err
}

// pickModel returns the first model that the role asks for and that is configured. Otherwise it returns the inherited
// model, with a notice if the role asked for another.
func pickModel(configured []Model, role role, inherited Model) (picked Model, notice string) {
	for _, label := range role.models {
		for _, m := range configured {
			if m.isCalled(label) {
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

func (m Model) isCalled(label string) bool {
	return strings.EqualFold(label, m.Name) || namesModel(label, m.Name) || namesModel(label, m.AtProvider)
}

// namesModel matches an editor's label, such as "Claude Sonnet 4.5 (copilot)", to a name such as
// "anthropic/claude-sonnet-4-5-20250929". Claude's bare family names, such as "sonnet", match too.
func namesModel(label, name string) bool {
	label, _, _ = strings.Cut(label, "(")
	wanted := modelWords(label)
	have := modelWords(name)
	isFamily := !strings.Contains(wanted, "-") && strings.HasPrefix(have+"-", "claude-"+wanted+"-")
	return wanted != "" && (wanted == have || isFamily)
}

// modelWords normalises a model's name for comparison. It drops the provider, the punctuation and a date or
// "latest" suffix.
func modelWords(name string) string {
	name = strings.ToLower(name[strings.LastIndex(name, "/")+1:])
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, word := range words {
		isDate := (len(word) == 4 || len(word) == 8) && strings.HasPrefix(word, "20")
		if isDate || word == "latest" {
			return strings.Join(words[:i], "-")
		}
	}
	return strings.Join(words, "-")
}
