package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/model/catalogue"
)

// Efforts lists the values of Config.Effort, from the least reasoning to the most.
var Efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// CheckEffort returns an error unless effort is empty or one of Efforts.
func CheckEffort(effort string) error {
	if effort != "" && !slices.Contains(Efforts, effort) {
		return fmt.Errorf("the effort must be one of %s", strings.Join(Efforts, ", "))
	}
	return nil
}

// The values of Config.Images that overrule the catalogue.
const (
	ImagesOn  = "on"
	ImagesOff = "off"
)

const (
	// compatibleWindow is the most common context window among the models on OpenAI-compatible servers.
	compatibleWindow = 128_000
	// ampleWindow is enough for an agent, so that a longer prompt is not worth a higher price.
	ampleWindow = 190_000
	// replyShare keeps a reply within the fifth of the window that compaction leaves free.
	replyShare = 5
)

func (cfg Config) abilities() catalogue.Abilities {
	return catalogue.AbilitiesOf(cfg.seller(), cfg.Model)
}

// Window returns how many tokens a request may hold. Unless ContextWindow says otherwise, it ends where a higher price
// for long prompts begins.
func (cfg Config) Window() int {
	if cfg.ContextWindow > 0 {
		return cfg.ContextWindow
	}
	known := cfg.abilities().Window
	costlyAbove := catalogue.UsualLongAbove(cfg.seller(), cfg.Model)
	switch {
	case known > 0 && costlyAbove >= ampleWindow:
		return min(known, costlyAbove)
	case known > 0:
		return known
	case cfg.Provider != Anthropic && cfg.seller() != catalogue.OpenAI:
		return compatibleWindow
	}
	return cmp.Or(providers[cfg.Provider].window, compatibleWindow)
}

// OutputLimit returns how many tokens to allow a reply, reasoning included. It is zero if that is unknown.
func (cfg Config) OutputLimit() int {
	known := cfg.abilities()
	return cmp.Or(cfg.MaxOutputTokens, min(known.Output, known.Window/replyShare))
}

// SeesImages reports whether requests may hold images. An unknown model is assumed to see them.
func (cfg Config) SeesImages() bool {
	if cfg.Images != "" {
		return cfg.Images == ImagesOn
	}
	return !cfg.abilities().Blind
}

// AdaptiveThinking reports whether the model takes Anthropic's thinking of the type "adaptive".
func (cfg Config) AdaptiveThinking() bool { return catalogue.ThinksAdaptively(cfg.Model) }

// EffortLevels returns the efforts that the model takes, lowest first. It is nil if they are unknown, and empty if the
// model takes none.
func (cfg Config) EffortLevels() []string { return cfg.abilities().Efforts }

// EffortToSend returns the effort to put in a request, or "" to send none. If the model lacks the level that was asked
// for, it is the nearest below it, or else the model's lowest.
func (cfg Config) EffortToSend() string {
	levels := cfg.EffortLevels()
	switch {
	case levels == nil:
		return cfg.Effort
	case len(levels) == 0:
		return ""
	case cfg.Effort == "" && cfg.WireFormat() != OpenAIResponses:
		return ""
	}
	// Several GPT models do not reason unless they are asked to.
	wanted := slices.Index(Efforts, cmp.Or(cfg.Effort, "medium"))
	nearest := levels[0]
	for _, level := range levels {
		if slices.Index(Efforts, level) <= wanted {
			nearest = level
		}
	}
	return nearest
}
