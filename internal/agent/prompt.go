package agent

import (
	"cmp"
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/repoconfig"
)

//go:embed prompt.md
var basePrompt string

const subagentPrompt = "You are a sub-agent. The user is another agent, which sees only your final message, " +
	"so put everything that it needs there."

// systemPrompt builds the agent's system prompt. So that providers can cache it, it has no dates or counts, and the
// parts that vary between agents come last.
func (r *run) systemPrompt() string {
	parts := []string{
		cmp.Or(r.cfg.BasePrompt, basePrompt),
		"The working directory is " + r.cfg.Root + ". Relative paths start there. " + r.cfg.Briefing,
		r.cfg.Reporting,
	}
	if !r.isMain() {
		parts[2] = subagentPrompt
	}
	if !r.cfg.NoInstructions {
		parts = append(parts, r.cfg.repoInstructions()...)
	}
	if r.role.prompt != "" {
		parts = append(parts, fmt.Sprintf("<role name=%q>\n%s\n</role>", r.role.name, strings.TrimSpace(r.role.prompt)))
	}
	return paragraphs(append(parts, r.preloadedSkills()...)...)
}

func (c *Config) repoInstructions() (parts []string) {
	for _, instruction := range c.Repo.Instructions {
		parts = append(parts, InstructionText(instruction))
	}
	if len(c.Repo.Scoped) == 0 {
		return parts
	}
	index := "More instructions come with the result when you first view or change a file that they cover. " +
		"Read them before you create one:"
	for _, instruction := range c.Repo.Scoped {
		index += listEntry(instruction.File, strings.Join(instruction.ApplyTo, ", "), len(c.Repo.Scoped))
	}
	return append(parts, index)
}

// InstructionText returns an instruction file as a model is shown it.
func InstructionText(instruction repoconfig.Instruction) string {
	return fmt.Sprintf("<repository_instructions file=%q>\n%s\n</repository_instructions>", instruction.File,
		strings.TrimSpace(instruction.Text))
}

func (c *Config) repoRoot() string {
	return filepath.Clean(strings.TrimSuffix(c.Root, filepath.Clean("/"+c.Subdir)))
}

// newInstructions returns the instructions that cover a call's file and are not yet in the conversation. They are sent
// with the call's result, because changing the system prompt would invalidate the prompt cache.
func (r *run) newInstructions(call model.ToolCall) (text string, files []string) {
	if r.cfg.NoInstructions || call.Name != "view" && !tool.EditsFiles(call.Name) {
		return "", nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, path := range tool.Paths(call.Name, call.Arguments) {
		inRepo, ok := tool.Within(r.cfg.repoRoot(), tool.Absolute(r.cfg.Root, path))
		if !ok {
			continue
		}
		for _, instruction := range r.cfg.Repo.InstructionsFor(inRepo) {
			if !r.conv.instructed[instruction.File] {
				// Marked now, so that parallel calls do not add the same instructions.
				r.conv.instruct(instruction.File)
				text = paragraphs(text, InstructionText(instruction))
				files = append(files, instruction.File)
			}
		}
	}
	return text, files
}

// paragraphs joins the texts that are not empty. A single one is returned as it is.
func paragraphs(texts ...string) string {
	texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" })
	for i := 0; len(texts) > 1 && i < len(texts); i++ {
		texts[i] = strings.TrimRight(texts[i], " \n")
	}
	return strings.Join(texts, "\n\n")
}
