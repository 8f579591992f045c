package event

// The values of MemoriesRecalled.For.
const (
	ForAgent         = "agent"
	ForSecondOpinion = "second_opinion"
)

// MemoriesRecalled records the facts from the repository's memory that a model was given.
type MemoriesRecalled struct {
	For      string   `json:"for"`
	Memories []Memory `json:"memories"`
}

// Memory is a fact as it stood when it was recalled.
type Memory struct {
	ID        string   `json:"id"`
	Fact      string   `json:"fact"`
	Citations []string `json:"citations"`
}

func (MemoriesRecalled) EventType() string { return "task.memories_recalled" }
