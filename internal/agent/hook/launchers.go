package hook

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent/tool"
)

// launcher is a program that runs a script or another command named in its arguments.
type launcher struct {
	// skipped are subcommands before the script, and valued are flags that take a value.
	skipped, valued string
	// loads are flags whose value is another script, and inline those after which there is no script file.
	loads, inline string
	shell         bool
}

func describeLauncher(program string) (launcher, bool) {
	name := filepath.Base(program)
	if name != "." {
		name = strings.TrimRight(name, "0123456789.") // As in python3.12.
	}
	switch name {
	case "sh", "bash", "dash", "zsh", "ksh":
		return launcher{shell: true, valued: "-o -O -eo -euo -euxo", loads: "--rcfile"}, true
	case "python", "pypy":
		return launcher{valued: "-W -X", inline: "-c -m"}, true
	case "node", "tsx", "ts-node", "bun", "deno":
		return launcher{skipped: "run", loads: "-r --require --import --loader --config", inline: "-e --eval -p"}, true
	case "ruby", "perl", "php", "lua", "Rscript":
		return launcher{valued: "-I", inline: "-e -E"}, true
	case "pwsh", "powershell":
		return launcher{valued: "-ExecutionPolicy -WorkingDirectory", inline: "-Command -c"}, true
	case "uv", "poetry", "pipenv", "pdm", "go", "dotnet", "bundle", "npx", "bunx", "pnpm", "yarn":
		return launcher{skipped: "run exec", valued: "--with --python --project --directory --package"}, true
	case "source", ".", "env", "exec", "command", "nohup", "nice", "timeout", "time", "sudo", "setsid":
		return launcher{valued: "-u -n -s -k"}, true
	}
	return launcher{}, false
}

// command returns new values for the arguments that name trusted scripts, by position. An unknown argument is empty.
func (p *pinner) command(args []string) map[int]string {
	replacements := map[int]string{}
	pin := func(i int) bool {
		pinned, ok := p.pin(args[i])
		if ok {
			replacements[i] = pinned
		}
		return ok
	}
	// A command with no slash is looked up in PATH.
	if len(args) == 0 || args[0] == "" || strings.Contains(args[0], "/") && pin(0) {
		return replacements
	}
	l, launches := describeLauncher(args[0])
	for i := 1; launches && i < len(args); i++ {
		switch arg, hasValue := args[i], i+1 < len(args); {
		case l.shell && hasValue && strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c"):
			if inner := p.script(args[i+1]); inner != args[i+1] {
				replacements[i+1] = inner
			}
			launches = false
		case among(l.inline, arg):
			launches = false
		case among(l.loads, arg) && hasValue:
			i++
			pin(i)
		case among(l.valued, arg):
			i++
		case strings.HasPrefix(arg, "-") || among(l.skipped, arg):
		case pin(i):
			launches = false
		case strings.Contains(arg, "=") || arg != "" && strings.Trim(arg, "0123456789.smh") == "" && arg != "sh": // A variable for env, or a duration.
		default:
			l, launches = describeLauncher(arg)
			launches = launches && arg != ""
		}
	}
	return replacements
}

func (p *pinner) pin(path string) (pinned string, ok bool) {
	rel, err := filepath.Rel(p.root, tool.Absolute(p.dir, path))
	if err != nil || !fs.ValidPath(rel) {
		return "", false
	}
	if info, err := fs.Stat(p.trusted, rel); err != nil || info.IsDir() {
		return "", false
	}
	p.found[rel] = true
	return filepath.Join(p.pinnedRoot, rel), true
}

func among(list, item string) bool { return slices.Contains(strings.Fields(list), item) }
