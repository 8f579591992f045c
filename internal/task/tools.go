package task

import "slices"

// The tools that validate a change before review. The names are Copilot's.
const (
	SecretScanning  = "secret_scanning"
	DependencyCheck = "dependency_vulnerability_checks"
	CodeScanning    = "codeql"
	SecondOpinion   = "copilot_code_review"
)

// ToolNames lists the tools in the order in which they are shown.
var ToolNames = []string{SecretScanning, DependencyCheck, CodeScanning, SecondOpinion}

// Tools says which of the tools that validate a change are switched on.
type Tools struct {
	SecretScanning  bool `json:"secret_scanning"`
	DependencyCheck bool `json:"dependency_vulnerability_checks"`
	CodeScanning    bool `json:"codeql"`
	SecondOpinion   bool `json:"copilot_code_review"`
}

// AllTools is what a new repository starts with.
func AllTools() Tools {
	tools := FreeTools()
	tools.SecondOpinion = true
	return tools
}

// FreeTools has every tool on that costs no money.
func FreeTools() Tools { return Tools{SecretScanning: true, DependencyCheck: true, CodeScanning: true} }

// Switch returns the field for one of ToolNames, and nil for any other name.
func (t *Tools) Switch(name string) *bool {
	switch name {
	case SecretScanning:
		return &t.SecretScanning
	case DependencyCheck:
		return &t.DependencyCheck
	case CodeScanning:
		return &t.CodeScanning
	case SecondOpinion:
		return &t.SecondOpinion
	}
	return nil
}

// Has reports whether the named tool is on.
func (t Tools) Has(name string) bool { return slices.Contains(ToolNames, name) && *t.Switch(name) }

// ToolLabel names a tool for people and for the agent. The source is OnGitHub or empty.
func ToolLabel(name, source string) string {
	switch {
	case name == SecretScanning:
		return "Secret scanning"
	case name == DependencyCheck:
		return "Dependency check"
	case name == SecondOpinion:
		return "Second opinion (a model's opinion)"
	case source == OnGitHub:
		return "Code scanning on GitHub"
	}
	return "Code scanning"
}
