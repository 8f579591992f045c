package store

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/task"
)

// settingChanges has a function for each setting whose changes the audit log describes. For any other setting the log
// gives only the name, because any part of its value could be a secret.
var settingChanges = map[string]func(before, after json.RawMessage) string{
	budgetsSetting: decoded(budgetChanges),
	imagesSetting:  decoded(imageChanges),
	openIDSetting:  decoded(openIDChanges),
	"prices":       decoded(priceChanges),
	"model":        decoded(modelChanges),
	"catalogue": func(before, after json.RawMessage) string {
		return audit.Changes(columns{"catalogue": before}, columns{"catalogue": after})
	},
}

// auditSetting writes the audit entry for a setting that is about to get a new value.
func (s *Store) auditSetting(tx *transaction, name string, value any) error {
	if tx.actor == audit.Handoff { // Handoff keeps some of its own state as settings, which is not audited.
		return nil
	}
	changes, known := settingChanges[name]
	if !known {
		tx.audit("settings.changed", Instance, name)
		return nil
	}
	var before json.RawMessage
	if err := s.loadSetting(tx.DB, name, &before); err != nil {
		return err
	}
	after, err := json.Marshal(value)
	if err != nil {
		return err
	}
	tx.auditChanges("settings.changed", Instance, changes(before, after))
	return nil
}

// decoded adapts a function that compares two values to one that compares their JSON.
func decoded[T any](changes func(before, after T) string) func(before, after json.RawMessage) string {
	return func(before, after json.RawMessage) string {
		var was, is T
		_ = json.Unmarshal(before, &was) // A setting that was never saved has no JSON, and stays the zero value.
		_ = json.Unmarshal(after, &is)
		return changes(was, is)
	}
}

func dollars(m task.Money) string { return "$" + m.Exact() }

func budgetChanges(before, after task.Budgets) string {
	type bound struct {
		task.Budget
		Cost string `json:"cost"`
	}
	shown := func(b task.Budgets) columns {
		fields := columns{}
		for name, budget := range map[string]task.Budget{"task": b.Task, "month": b.Month} {
			fields[name] = budget
			if budget.Cost != 0 {
				fields[name] = bound{budget, dollars(budget.Cost)}
			}
		}
		if b.Unreviewed != 0 {
			fields["unreviewed"] = b.Unreviewed
		}
		return columns{"budgets": fields}
	}
	return audit.Changes(shown(before), shown(after))
}

func priceChanges(before, after map[string]map[string]task.Money) string {
	shown := func(prices map[string]map[string]task.Money) columns {
		fields := columns{}
		for model, price := range prices {
			for kind, amount := range price {
				fields["prices."+model+"."+kind] = dollars(amount) + " per million tokens"
			}
		}
		return fields
	}
	return audit.Changes(shown(before), shown(after))
}

// storedModel has the fields of a model that the audit log compares. The log shows neither the key, nor the headers
// or the URL, which can contain one.
type storedModel struct {
	Alias           string `json:"alias"`
	Provider        string `json:"provider"`
	Model           string `json:"model"`
	BaseURL         string `json:"base_url"`
	APIKey          string `json:"api_key"`
	ContextWindow   int    `json:"context_window,omitempty"`
	MaxOutputTokens int    `json:"max_output_tokens,omitempty"`
	Effort          string `json:"effort,omitempty"`
	Images          string `json:"images,omitempty"`
	Cloud           string `json:"cloud,omitempty"`
	Headers         string `json:"headers,omitempty"`
	Fallback        string `json:"fallback,omitempty"`
}

func (m storedModel) name() string { return cmp.Or(m.Alias, m.Model) }

func (m storedModel) is(other storedModel) bool { return strings.EqualFold(m.name(), other.name()) }

func modelChanges(before, after []storedModel) string {
	var lines []string
	for _, m := range after {
		verb := "Added"
		was := storedModel{}
		if i := slices.IndexFunc(before, m.is); i >= 0 {
			verb = "Changed"
			was = before[i]
		}
		if changes := audit.Changes(was, m, "api_key", "base_url", "headers"); changes != "" {
			lines = append(lines, verb+" the model "+m.name(), changes)
		}
	}
	for i, m := range before {
		if now := slices.IndexFunc(after, m.is); now < 0 {
			lines = append(lines, "Removed the model "+m.name())
		} else if i == 0 && now > 0 {
			lines = append(lines, "Made "+after[0].name()+" the default model, in place of "+m.name())
		}
	}
	return strings.Join(lines, "\n")
}
