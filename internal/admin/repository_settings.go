package admin

import (
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// RepositorySettings declares each repository setting that is a number, a switch or a line of text. The API, its
// OpenAPI document, the validation and the form all follow this table, so a new setting needs only a stored field and
// an entry. Settings that need code of their own, such as credentials and lists, are fields of RepositoryChange.
var RepositorySettings = []Setting{
	{
		Name: "max_attempts", Label: "Attempts", Section: ChecksSection, Min: 1, Max: 10,
		Help:  "When the checks have failed this often, the task goes to a human. The default is 2.",
		Field: func(r *store.Repository) any { return &r.Rules.MaxAttempts },
	},
	{
		Name: "plan_first", Label: "Plan first", Section: GeneralSection,
		Help:  "The agent proposes a plan, and edits once a writer approves it. A task can choose otherwise.",
		Field: func(r *store.Repository) any { return &r.Rules.PlanFirst },
	},
	{
		Name: "engine", Label: "Engine", Section: GeneralSection, Max: maxEngineName,
		Help:  "The name of an engine in Settings, for tasks that choose none. Empty means the built-in agent.",
		Field: func(r *store.Repository) any { return &r.Rules.Engine },
	},
	{
		Name: "branch_prefix", Label: "Branch prefix", Section: GeneralSection, Max: 100,
		Default: task.DefaultBranchPrefix,
		Help:    "The names of new branches start with this. Tasks that are under way keep their branch.",
		Field:   func(r *store.Repository) any { return &r.Rules.BranchPrefix },
	},
	{
		Name:    "sign_off",
		Label:   "Sign off commits",
		Section: GeneralSection,
		Help:    "Commits have the requester as their author, with a Signed-off-by line, as a DCO check asks.",
		Field:   func(r *store.Repository) any { return &r.Rules.SignOff },
	},
	{
		Name: "model", Label: "Default model", Section: GeneralSection, Max: 200,
		Help:  "The name of a model in Settings, for tasks that name none. Empty means the instance's default.",
		Field: func(r *store.Repository) any { return &r.Rules.Model },
	},
	{
		Name: "effort", Label: "Default reasoning effort", Section: GeneralSection, Max: 20,
		Help:  "For tasks that use the default model. Empty means the model's own setting.",
		Check: settings.CheckEffort,
		Field: func(r *store.Repository) any { return &r.Rules.Effort },
	},
	{
		Name: "custom_agent", Label: "Default custom agent", Section: GeneralSection, Max: 200,
		Help:  "The ID of a custom agent, for tasks that name none.",
		Field: func(r *store.Repository) any { return &r.Rules.Agent },
	},
	{
		Name: "review_model", Label: "Model for the second opinion", Section: ToolsSection, Max: 200,
		Help:  "The name of a model in Settings. Empty means the code-review agent's model, or else the task's.",
		Field: func(r *store.Repository) any { return &r.Rules.ReviewModel },
	},
	{
		Name: "max_turns", Label: "Turns", Section: LimitsSection, Max: 100_000,
		Help:  "Empty or 0 means the default.",
		Field: func(r *store.Repository) any { return &r.Rules.Limits.Turns },
	},
	{
		Name: "max_minutes", Label: "Minutes", Section: LimitsSection, Max: 100_000,
		Help:  "Empty or 0 means no limit.",
		Field: func(r *store.Repository) any { return &r.Rules.Limits.Minutes },
	},
	{
		Name: "max_tokens", Label: "Tokens", Section: LimitsSection, Max: 1e12,
		Help:  "Empty or 0 means no limit.",
		Field: func(r *store.Repository) any { return &r.Rules.Limits.Tokens },
	},
}

// Setting is one entry of RepositorySettings.
type Setting struct {
	// Name is the setting's key in the API's JSON, and the name of its input in the form.
	Name string
	// Label is shown above the input. For a number it is the plural of what is counted, which a refusal repeats.
	Label string
	// Help is shown below the input, and in the OpenAPI document.
	Help    string
	Section Section
	// Min and Max bound a number. Max also bounds the length of a text.
	Min, Max int64
	// Default is the value of a text that was never set. A text with a default cannot be made empty.
	Default string
	// Check, if set, says what is wrong with a text, as a sentence.
	Check func(string) error
	// Field returns a pointer to the stored value: an *int, an *int64, a *bool or a *string.
	Field func(*store.Repository) any
}

// Section is the part of the repository's form that shows a setting.
type Section string

// The sections. ChecksSection is also part of the form that adds a repository.
const (
	ChecksSection  Section = "checks"
	GeneralSection Section = "general"
	ToolsSection   Section = "tools"
	LimitsSection  Section = "limits"
)

// Kind is the type of a setting's value. The values are the types of the form's inputs.
type Kind string

// The kinds of setting.
const (
	NumberKind Kind = "number"
	SwitchKind Kind = "checkbox"
	TextKind   Kind = "text"
)

// Kind follows from the type of the setting's field.
func (s Setting) Kind() Kind {
	switch s.Field(&store.Repository{}).(type) {
	case *bool:
		return SwitchKind
	case *string:
		return TextKind
	}
	return NumberKind
}

// Value returns a repository's value of a setting, as Field does, or the default of a text that was never set.
func (s Setting) Value(repo store.Repository) any {
	if text, ok := s.Field(&repo).(*string); ok && *text == "" {
		return &s.Default
	}
	return s.Field(&repo)
}

// Number returns a repository's value of a setting that is a number.
func (s Setting) Number(repo store.Repository) int64 {
	switch field := s.Field(&repo).(type) {
	case *int:
		return int64(*field)
	case *int64:
		return *field
	}
	return 0
}

// changeSettings applies the values that name one of RepositorySettings. As elsewhere in the API's JSON,
// the case of a name does not matter, and null keeps the value.
func changeSettings(repo *store.Repository, values map[string]json.RawMessage) error {
	prefix := repo.Rules.BranchPrefix
	for _, setting := range RepositorySettings {
		for name, value := range values {
			if !strings.EqualFold(name, setting.Name) || string(value) == "null" ||
				setting.repeatsDefault(repo, value) {
				continue
			}
			if err := setting.change(repo, value); err != nil {
				return err
			}
		}
	}
	if repo.Rules.BranchPrefix == prefix {
		return nil
	}
	return checkBranchPrefix(*repo)
}

// repeatsDefault reports whether a value is the default of a text that was never set. A form sends that back unedited.
func (s Setting) repeatsDefault(repo *store.Repository, value json.RawMessage) bool {
	stored, isText := s.Field(repo).(*string)
	var sent string
	return isText && *stored == "" && s.Default != "" && json.Unmarshal(value, &sent) == nil && sent == s.Default
}

func (s Setting) change(repo *store.Repository, value json.RawMessage) error {
	err := json.Unmarshal(value, s.Field(repo))
	switch field := s.Field(repo).(type) {
	case *bool:
		if err != nil {
			return refuse.Input(s.Name, "The setting %s is true or false.", s.Name)
		}
	case *string:
		*field = strings.TrimSpace(*field)
		if err != nil || int64(utf8.RuneCountInString(*field)) > s.Max ||
			strings.ContainsFunc(*field, unicode.IsControl) {
			return refuse.Input(s.Name, "The setting %s is one line of at most %d characters.", s.Name, s.Max)
		}
		if *field == "" && s.Default != "" {
			return refuse.Input(s.Name, "The setting %s cannot be empty. Its default is %s.", s.Name, s.Default)
		}
		if s.Check == nil {
			return nil
		}
		if err := s.Check(*field); err != nil {
			return refuse.Input(s.Name, "%v", err)
		}
	default:
		number := s.Number(*repo)
		if err != nil || number < s.Min || number > s.Max {
			return refuse.Input(s.Name, "The number of %s must be from %d to %d.", strings.ToLower(s.Label), s.Min,
				s.Max)
		}
	}
	return nil
}
