package admin

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// maxLabelLength is GitHub's limit.
	maxLabelLength = 50
	maxMentions    = 10
)

var mentionWord = lazyregexp.New(`^[@/][a-z0-9][\w-]{0,38}$`)

func changeTriggers(setting *store.TriggerSettings, change RepositoryChange) error {
	if change.TriggerLabel != nil {
		label := untrusted.Pasted(*change.TriggerLabel)
		if utf8.RuneCountInString(label) > maxLabelLength || strings.Contains(label, "\n") {
			return refuse.Input("trigger_label", "A label is one line of up to %d characters.", maxLabelLength)
		}
		if !strings.EqualFold(label, setting.Label()) {
			setting.LabelSince = time.Now().UTC()
		}
		setting.OwnLabel = &label
	}
	if change.TriggerMentions == nil {
		return nil
	}
	if len(*change.TriggerMentions) > maxMentions {
		return refuse.Input("trigger_mentions", "A repository can have up to %d mentions.", maxMentions)
	}
	words := []string{}
	for _, word := range *change.TriggerMentions {
		word = strings.ToLower(untrusted.Pasted(word))
		if !mentionWord.MatchString(word) {
			return refuse.Input("trigger_mentions",
				"A mention is one word that starts with @ or /, such as /handoff. %q is not.", untrusted.Line(word, 60))
		}
		if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	setting.OwnMentions = &words
	return nil
}
