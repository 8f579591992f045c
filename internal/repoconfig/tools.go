package repoconfig

// ToolFilter says which tools an agent has. The zero value allows everything.
type ToolFilter struct{}
