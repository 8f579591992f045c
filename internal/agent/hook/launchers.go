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
	// skipped lists the subcommands that come before the script. valued lists the flags that take a value.
	skipped, valued string
	// loads lists the flags whose value is another script. inline lists the flags that give code instead of
	// a script file.
	loads, inline string
	shell         bool
}

func describeLauncher(program string) (launcher, bool) {
	name := filepath.Base(program)
	if name != "." {
		name = strings.TrimRight(name, "0123456789.") // Drop a version, as in python3.12.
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

// command finds the arguments that name trusted scripts, and returns their replacements by index. An argument whose
// value is unknown is passed in as "".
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
		arg := args[i]
		hasValue := i+1 < len(args)
		isShortFlags := strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--")
		isDuration := arg != "" && arg != "sh" && strings.Trim(arg, "0123456789.smh") == ""
		switch {
		case l.shell && hasValue && isShortFlags && strings.Contains(arg, "c"):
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
		case strings.Contains(arg, "=") || isDuration:
			// Skip a variable for env, or a duration for timeout.
		default:
			l, launches = describeLauncher(arg)
			launches = launches && arg != ""
		}
	}
	return replacements
}

// pin returns the path of a script's pinned copy, if the trusted files have that script.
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
