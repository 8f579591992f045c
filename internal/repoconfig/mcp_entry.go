package repoconfig

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxMCPName    = 200
	maxMCPTimeout = 24 * time.Hour
)

var (
	mcpKeys = []string{
		"type", "command", "args", "env", "cwd", "url", "headers", "tools", "timeout",
		"disabled", "enabled", "workingDirectory",
		// These only describe a server, or mean something to an editor.
		"name", "displayName", "description", "gallery", "version", "dev",
	}
	mcpTypes = map[string]string{
		"local":          "local",
		"stdio":          "local",
		"http":           "http",
		"streamablehttp": "http",
		"sse":            "sse",
	}
)

// mcpEntry reads one server's settings. Its getters report values of the wrong kind. They never quote such a value,
// which may be a secret.
type mcpEntry struct {
	file   *mcpFile
	name   string
	values map[string]any
	broken bool
}

func (e *mcpEntry) fail(message, fix string) {
	e.broken = true
	e.file.reportServer(e.name, Error, message, fix)
}

func (e *mcpEntry) warn(message, fix string) { e.file.reportServer(e.name, Warning, message, fix) }

func (f *mcpFile) server(name string, settings any) (s MCPServer, usable bool) {
	values, isMap := settings.(map[string]any)
	e := &mcpEntry{file: f, name: name, values: values}
	switch {
	case !isMap:
		e.fail("its settings are not an object", fixMCPShape)
	case name == "" || len(name) > maxMCPName || untrusted.Line(name, maxMCPName) != name:
		e.fail("its name is empty, too long, or holds hidden characters or stray spaces", "Rename it.")
	case e.is("disabled", "true"), e.is("enabled", "false"):
		e.warn("is disabled, and is left out", "Remove disabled or enabled to use it.")
		return s, false
	}
	if e.broken {
		return s, false
	}
	s = MCPServer{
		Name:    name,
		File:    f.file,
		Type:    e.transport(),
		Env:     e.textMap("env"),
		Tools:   e.tools(),
		Timeout: e.timeout(),
	}
	switch s.Type {
	case "local":
		e.readLocal(&s)
	case "http", "sse":
		e.readRemote(&s)
	}
	e.checkKeys()
	return s, !e.broken
}

func (e *mcpEntry) transport() string {
	written := e.text("type")
	if known, ok := mcpTypes[letters(written)]; ok {
		return known
	}
	inferred := "local"
	switch {
	case written != "" && letters(written) != "remote":
		e.fail("type "+quoted(written)+" is unknown", "Use local, http or sse.")
		return ""
	case e.values["command"] == nil && e.values["url"] == nil:
		e.fail("has neither command nor url", "Add command for a local server, or url for a remote one.")
		return ""
	case e.values["command"] == nil:
		inferred = "http"
	}
	if written != "" {
		e.warn("type "+quoted(written)+" is not one of Copilot's, and was read as "+inferred, "Use local, http or sse.")
	}
	return inferred
}

func (e *mcpEntry) readLocal(s *MCPServer) {
	s.Command = e.required("command")
	if e.values["args"] != nil {
		s.Args = e.list("args")
	}
	s.Cwd = e.text("cwd")
	if s.Cwd == "" {
		s.Cwd = e.text("workingDirectory")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			e.fail("env has the invalid name "+quoted(name), "Use letters, digits and underscores.")
		}
	}
	e.ignore("a local server", "url", "headers")
}

func (e *mcpEntry) readRemote(s *MCPServer) {
	s.URL = e.required("url")
	s.Headers = e.textMap("headers")
	if s.URL != "" && !mcpReference.MatchString(s.URL) {
		if u, err := url.Parse(s.URL); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
			e.fail("url is not an http or https address", "Write it as https://host/path.")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(s.Headers[name]) {
			e.fail("headers has an invalid entry "+quoted(name),
				"Use a name without spaces or a colon, and a value on one line.")
		}
	}
	e.ignore("a remote server", "command", "args", "cwd")
}

// ignore warns of each of the keys that is set, although this kind of server does not use it.
func (e *mcpEntry) ignore(kind string, keys ...string) {
	for _, key := range keys {
		if value := e.values[key]; value != nil && !slices.Contains([]string{"", "[]", "map[]"}, fmt.Sprint(value)) {
			e.warn(key+" is ignored for "+kind, "Remove it, or change type.")
		}
	}
}

func (e *mcpEntry) checkKeys() {
	var unknown []string
	for _, key := range slices.Sorted(maps.Keys(e.values)) {
		switch {
		case slices.Contains(mcpKeys, key):
		case key == "envFile":
			e.warn("envFile is not read", "Move its variables into env.")
		case key == "auth", strings.HasPrefix(key, "oauth"):
			e.warn(key+" is ignored, because OAuth is not supported", "Send a token in headers.")
		case resemblesTools(key) && !strings.HasPrefix(key, "defer"):
			e.fail("the key "+quoted(key)+" looks like tools, but would not limit them",
				`List the tools to offer under "tools".`)
		default:
			unknown = append(unknown, key)
		}
	}
	if unknown != nil {
		e.warn("unknown keys are ignored: "+quoted(unknown...), "Check their spelling.")
	}
}

func (e *mcpEntry) tools() []string {
	var names []string
	switch value := e.values["tools"].(type) {
	case nil:
		return nil
	case string:
		names = []string{value}
	default:
		names = e.list("tools")
	}
	names = append([]string{}, splitOutsideBrackets(strings.Join(names, ","))...)
	if slices.Contains(names, "*") {
		return nil
	}
	return names
}

func (e *mcpEntry) timeout() time.Duration {
	text := e.text("timeout")
	if text == "" {
		return 0
	}
	timeout, err := time.ParseDuration(text + "ms")
	_, numberErr := strconv.ParseFloat(text, 64)
	switch {
	case numberErr != nil || err != nil || timeout < 0 || timeout > maxMCPTimeout:
		e.fail("timeout is not a number of milliseconds, up to a day", "Write 60000 for a minute.")
	case timeout > 0 && timeout < time.Second:
		e.warn("timeout is under a second", "It counts milliseconds: write 60000 for a minute.")
	}
	return timeout.Truncate(time.Millisecond)
}
