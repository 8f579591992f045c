// Package memory is what Handoff remembers about a repository: short facts, and the lines that support them. It reads
// only the files that it is handed.
package memory

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/secret/scan"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// Lifetime is how long a fact is kept without being given to a task.
	Lifetime = 28 * 24 * time.Hour
	// MaxFactLength is in characters.
	MaxFactLength = 500
)

// State says whether tasks are given a fact.
type State string

// The states.
const (
	// Proposed facts wait for their task's merge, or for a writer.
	Proposed State = "proposed"
	Active   State = "active"
	// Stale facts cited lines that had changed when they were last checked.
	Stale State = "stale"
)

// Memory is one fact about a repository. Its JSON tags are a storage format.
type Memory struct {
	ID        string     `json:"id"`
	Fact      string     `json:"fact"`
	Citations []Citation `json:"citations,omitempty"`
	State     State      `json:"state"`
	// Branch is the branch that has the cited lines. It is emptied once they are seen on the default branch.
	Branch string `json:"branch,omitempty"`

	// TaskID is the task that proposed the fact, and Seq is where its log stood then.
	TaskID string `json:"task_id,omitempty"`
	Seq    int64  `json:"seq,omitempty"`
	// Rewound means that the turn that made the proposal was rewound. It is kept only for an undo.
	Rewound bool `json:"rewound,omitempty"`
	// FromReview means that the fact was proposed after a person's feedback on the task's work.
	FromReview bool `json:"from_review,omitempty"`
	// Author is the writer who added or last edited the fact, if any did.
	Author string `json:"author,omitempty"`

	CreatedAt time.Time `json:"created_at"`
	EditedAt  time.Time `json:"edited_at,omitzero"`
	// UsedAt is when a task was last given the fact. It starts as the time of the proposal or the activation.
	UsedAt time.Time `json:"-"`
}

// Expires reports whether the fact is forgotten when unused. What a person wrote stays until a person deletes it.
func (m Memory) Expires() bool { return m.Author == "" }

// Places returns the citations as people write them.
func (m Memory) Places() []string {
	places := make([]string, len(m.Citations))
	for i, c := range m.Citations {
		places[i] = c.String()
	}
	return places
}

// IsFromOtherBranch reports whether the default branch may never have had the cited lines.
func (m Memory) IsFromOtherBranch(defaultBranch string) bool {
	return m.Branch != "" && m.Branch != defaultBranch
}

func (m Memory) String() string { return Line(m.Fact, m.Places()) }

// Line returns a fact with the places that it cites, on one line.
func Line(fact string, places []string) string {
	if len(places) == 0 {
		return fact
	}
	return fact + " (" + strings.Join(places, ", ") + ")"
}

// CleanFact returns a fact as it is stored: one line, with nothing that a reviewer could not see. It refuses one that
// has a credential, or a secret that mask hides.
func CleanFact(text string, mask func(string) string) (string, error) {
	fact := strings.Join(strings.Fields(untrusted.Visible(untrusted.Typed(text))), " ")
	if fact == "" || utf8.RuneCountInString(fact) > MaxFactLength {
		return "", refuse.Input("fact", "State the fact in 1 to %d characters.", MaxFactLength)
	}
	if hasSecret(text, mask) || hasSecret(fact, mask) {
		return "", refuse.Input("fact", "The fact seems to hold a secret or a credential. Leave the value out.")
	}
	return fact, nil
}

func hasSecret(text string, mask func(string) string) bool {
	return mask(text) != text || len(scan.Text("", text)) > 0
}

// keyOf is equal for facts that differ only in letter case, spacing or a final full stop.
func keyOf(fact string) string {
	return strings.TrimRight(strings.ToLower(strings.Join(strings.Fields(fact), " ")), ".")
}
