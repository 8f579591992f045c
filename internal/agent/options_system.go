package agent

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// SystemMessage changes the main agent's system prompt.
type SystemMessage struct {
	// Mode is "append", which is the default, "replace" or "customize".
	Mode     string                     `json:"mode"`
	Content  string                     `json:"content"`
	Sections map[string]SectionOverride `json:"sections"`
	// Transform rewrites the sections whose action is "transform". It is set only for a program connected
	// through an SDK.
	Transform func(section, content string) string `json:"-"`
}

// SectionOverride changes one section of the system prompt.
type SectionOverride struct {
	Action  string `json:"action"`
	Content string `json:"content"`
}

var (
	sectionActions = []string{"replace", "remove", "append", "prepend", "preserve", "transform"}
	// baseSections are the SDK's names for the paragraphs of the base prompt.
	baseSections = []string{"identity", "guidelines", "safety", "tone"}
)

func (m SystemMessage) validate() error {
	switch {
	case !slices.Contains([]string{"", "append", "replace", "customize"}, m.Mode):
		return errors.New("systemMessage.mode must be append, replace or customize")
	case len(m.Sections) > 0 && m.Mode != "customize":
		return errors.New("systemMessage.sections needs the mode customize")
	}
	for name, override := range m.Sections {
		if !slices.Contains(sectionActions, override.Action) {
			return fmt.Errorf("systemMessage.sections.%s.action must be one of %s", name,
				strings.Join(sectionActions, ", "))
		}
	}
	return nil
}

func (m SystemMessage) apply(cfg *Config) error {
	for name, override := range m.Sections {
		if override.Action == "transform" && m.Transform == nil {
			return fmt.Errorf("systemMessage.sections.%s: transform needs a program that is connected through an SDK",
				name)
		}
	}
	if m.Mode == "" && m.Content == "" {
		return nil
	}
	earlier := cfg.System
	cfg.System = func(standard string) string {
		if earlier != nil {
			standard = earlier(standard)
		}
		return m.rewrite(standard)
	}
	return nil
}

// rewrite applies the message to the standard system prompt. Every mode keeps the selected agent's own
// prompt and skills.
func (m SystemMessage) rewrite(standard string) string {
	general, role := cutBefore(standard, "\n\n<role name=", "\n\n<skill name=")
	switch m.Mode {
	case "replace":
		return paragraphs(m.Content, role)
	case "customize":
		return paragraphs(m.customize(general), role, m.Content)
	}
	return paragraphs(standard, m.Content)
}

// customize applies the section overrides. A section that Handoff's prompt does not have is treated as an
// empty section at the end.
func (m SystemMessage) customize(prompt string) string {
	prompt, instructions := cutBefore(prompt, "\n\n<repository_instructions", "\n\nMore instructions come with")
	names := append(slices.Clone(baseSections), "environment_context")
	texts := map[string]string{"custom_instructions": instructions}
	for i, text := range strings.SplitN(prompt, "\n\n", len(names)) {
		texts[names[i]] = text
	}
	names = slices.Concat([]string{"preamble"}, names, []string{"custom_instructions"})
	for _, name := range slices.Sorted(maps.Keys(m.Sections)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	var parts []string
	for _, name := range names {
		parts = append(parts, m.override(name, texts[name]))
	}
	return paragraphs(parts...)
}

func (m SystemMessage) override(section, text string) string {
	switch override := m.Sections[section]; override.Action {
	case "replace":
		return override.Content
	case "remove":
		return ""
	case "append":
		return paragraphs(text, override.Content)
	case "prepend":
		return paragraphs(override.Content, text)
	case "transform":
		return m.Transform(section, text)
	}
	return text
}

// cutBefore splits text where the earliest of the marks starts.
func cutBefore(text string, marks ...string) (before, rest string) {
	before = text
	for _, mark := range marks {
		before, _, _ = strings.Cut(before, mark)
	}
	return before, strings.TrimLeft(text[len(before):], "\n")
}
