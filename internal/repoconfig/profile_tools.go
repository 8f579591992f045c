package repoconfig

import (
	"maps"
	"slices"
	"strings"
)

const fixToolName = "Use read, search, edit, execute, agent, or server/* for an MCP server."

// resemblesTools reports whether key looks like an attempt to write "tools".
func resemblesTools(key string) bool {
	key = letters(key)
	return strings.Contains(key, "tool") || withinEdits(1, key, "tools")
}

func isDenyList(key string) bool { return letters(key) == "disallowedtools" }

func (d *document) tools(servers map[string]any) ToolFilter {
	d.checkStrayTools()
	var filter ToolFilter
	if d.has("tools") {
		filter = d.allowedTools(servers)
	}
	var denied []string
	line := 0
	for _, key := range slices.Sorted(maps.Keys(d.values)) {
		if isDenyList(key) {
			denied = append(denied, d.list(key)...)
			line = d.line(key)
		}
	}
	for i, name := range denied {
		if whole, _, narrowed := strings.Cut(name, "("); narrowed {
			denied[i] = whole
			d.warn(line, quoted(name)+" takes away all of "+whole,
				"Refuse single commands with a permission rule, such as --deny-tool.")
		}
	}
	var unknown []string
	filter.denied, unknown = selectTools(denied, servers)
	if unknown != nil {
		d.fail(line, "cannot take away unknown tools: "+quoted(unknown...), fixToolName)
	}
	return filter
}

func (d *document) allowedTools(servers map[string]any) ToolFilter {
	names := d.list("tools")
	line := d.line("tools")
	_, isList := d.values["tools"].([]any)
	if !isList && len(names) == 0 && !d.failed() {
		d.warn(line, "tools has no value, so the agent has no tools", `Write [] for none or ["*"] for all.`)
	}
	filter, unresolved := parseTools(names, servers)
	var unknown []string
	for _, name := range unresolved {
		if strings.Contains(name, "(") {
			d.warn(line, quoted(name)+" gives no tool, because a profile cannot narrow one",
				"List the whole tool, and narrow it with a permission rule such as --allow-tool.")
		} else {
			unknown = append(unknown, name)
		}
	}
	if unknown != nil {
		d.warn(line, "unknown tools give nothing unless an MCP server has that name: "+quoted(unknown...), fixToolName)
	}
	return filter
}

// checkStrayTools reports a tools key that the author wrote but that YAML did not see at the top level. It may be
// indented under another key, inside an unclosed quote, or below the closing ---.
func (d *document) checkStrayTools() {
	check := func(line int, key string) {
		if (key == "tools" || isDenyList(key)) && !d.has(key) {
			d.fail(line, key+" is not a top-level key of the frontmatter, so it would limit nothing",
				"Move it between the --- lines, unindented.")
		}
	}
	parent := ""
	for i, line := range d.header {
		if key, _ := keyOf(line); key != "" {
			parent = key
		}
		if !slices.Contains([]string{"mcpservers", "handoffs"}, letters(parent)) {
			key, _ := keyOf(strings.TrimSpace(line))
			check(d.headerLine+i, key)
		}
	}
	body := strings.Split(d.body, "\n")
	for i, isCode := range inFence(body) {
		if !isCode && strings.Contains(body[i], "ools") {
			key, _ := keyOf(body[i])
			check(d.bodyLine+i, key)
		}
	}
}
