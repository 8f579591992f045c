package delegate

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// maxLabelLength is GitHub's limit.
	maxLabelLength = 50
	maxMentions    = 10
)

var mentionWord = regexp.MustCompile(`^[@/][a-z0-9][\w-]{0,38}$`)

func changeTriggers(setting *store.TriggerSettings, change RepositoryChange) error {
	if change.TriggerLabel != nil {
		label := pasted(*change.TriggerLabel)
		if utf8.RuneCountInString(label) > maxLabelLength || strings.Contains(label, "\n") {
			return refuse("trigger_label", "A label is one line of up to %d characters.", maxLabelLength)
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
		return refuse("trigger_mentions", "A repository can have up to %d mentions.", maxMentions)
	}
	words := []string{}
	for _, word := range *change.TriggerMentions {
		word = strings.ToLower(pasted(word))
		if !mentionWord.MatchString(word) {
			return refuse("trigger_mentions",
				"A mention is one word that starts with @ or /, such as /handoff. %q is not.", untrusted.Line(word, 60))
		}
		if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	setting.OwnMentions = &words
	return nil
}

// Draft returns a task that is not yet stored, in a repository that policy lets the agent work in.
// A repository that a level above has enabled is tested and stored first.
func (s *Service) Draft(ctx context.Context, name, title, prompt, base string) (task.Task, error) {
	repo, err := s.enabledRepository(ctx, name)
	if err == nil {
		repo, err = s.keep(ctx, repo)
	}
	draft := newTask(repo, title, prompt, base)
	if repo.Rules.PlanFirst {
		draft.Mode = task.ModePlanFirst
	}
	return draft, err
}

// Cleaner returns what turns people's Markdown in a repository into what the model may read.
func (s *Service) Cleaner(ctx context.Context, repo store.Repository) (func(string) string, error) {
	mask, err := s.Settings.Masker(ctx, repo)
	return func(text string) string { return forModel(text, mask) }, err
}
