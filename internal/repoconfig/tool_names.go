package repoconfig

import (
	"strings"
	"sync"
)

// toolSet has a bit for each of runtimeNames.
type toolSet uint32

const (
	viewTool toolSet = 1 << iota
	createTool
	editTool
	grepTool
	globTool
	bashTool
	readBashTool
	stopBashTool
	listBashTool
	taskTool
	skillTool
	askUserTool
	taskCompleteTool
	storeMemoryTool
	patchTool
	fetchTool

	editTools  = createTool | editTool | patchTool
	shellTools = bashTool | readBashTool | stopBashTool | listBashTool
)

var runtimeNames = []string{
	"view", "create", "edit", "grep", "glob", "bash", "read_bash", "stop_bash", "list_bash",
	"task", "skill", "ask_user", "task_complete", "store_memory", "apply_patch", "web_fetch",
}

// toolAliases maps the tool names of Copilot, VS Code and Claude, normalised by letters, to built-in tools. A name for
// one narrow action, such as running tests, never maps to the shell, which could do anything.
var toolAliases = sync.OnceValue(func() map[string]toolSet {
	aliases := map[string]toolSet{}
	for tools, names := range map[toolSet]string{
		viewTool:            "read view readFile NotebookRead",
		createTool:          "create createFile",
		editTool:            "replace_string_in_file multi_replace_string_in_file insert_edit_into_file editNotebook",
		editTools:           "edit editFiles editFile Write MultiEdit NotebookEdit apply_patch str_replace_editor",
		grepTool:            "rg textSearch grep_search usages list_code_usages",
		globTool:            "fileSearch listDirectory list_dir LS findTestFiles",
		grepTool | globTool: "search Grep Glob",
		// VS Code's codebase search returns the code itself, so it includes viewing.
		viewTool | grepTool | globTool: "codebase semantic_search",

		shellTools: "execute shell bash powershell terminal terminalCommand runCommands runInTerminal",

		readBashTool:     "read_bash BashOutput getTerminalOutput awaitTerminal",
		stopBashTool:     "stop_bash KillBash KillShell killTerminal",
		listBashTool:     "list_bash",
		taskTool:         "agent custom-agent Task runSubagent",
		skillTool:        "skill",
		askUserTool:      "ask_user AskUserQuestion askQuestions",
		taskCompleteTool: "task_complete",
		storeMemoryTool:  "store_memory",
		fetchTool:        "web fetch web_fetch fetch_webpage",
		// These names are valid elsewhere, but give no tool here.
		0: `WebSearch githubRepo openSimpleBrowser browser todo todos TodoWrite
			TodoRead update_todo manage_todo_list vscode vscodeAPI extensions installExtension runCommand new
			newWorkspace getProjectSetupInfo memory resolveMemoryFileUri think changes get_changed_files problems
			get_errors searchResults terminalLastCommand terminalSelection testFailure runTests runTasks runTask
			createAndRunTask getTaskOutput runNotebooks runNotebookCell getNotebookSummary readNotebookCellOutput
			createDirectory createJupyterNotebook sql write_bash read_agent write_agent list_agents report_intent
			EnterPlanMode ExitPlanMode SlashCommand`,
	} {
		for name := range strings.FieldsSeq(names) {
			aliases[letters(name)] = tools
		}
	}
	return aliases
})

// editorGroups maps each prefix in names such as edit/editFiles to the most tools that a name with that prefix can
// give.
var editorGroups = map[string]toolSet{
	"read":        viewTool,
	"search":      viewTool | grepTool | globTool,
	"edit":        editTools,
	"execute":     shellTools,
	"runcommands": shellTools,
	"agent":       taskTool,
	"vscode":      askUserTool,
	"web":         fetchTool,
	"runtasks":    0,
}

// builtinTools returns the built-in tools that a name in a profile gives.
func builtinTools(name string) (tools toolSet, known bool) {
	group, member, grouped := strings.Cut(name, "/")
	if !grouped {
		// Anything but a plain word may be a restriction, as in Bash(git:*), which letters would silently drop.
		if strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz_-") != "" {
			return 0, false
		}
		tools, known = toolAliases()[letters(name)]
		return tools, known
	}
	most, isGroup := editorGroups[strings.ToLower(group)]
	if !isGroup || strings.Contains(member, "/") {
		return 0, false
	}
	if member == "*" {
		member = group
	}
	tools, known = builtinTools(member)
	return tools & most, known
}
