package setup

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/workspace/toolcache"
)

// runnerTool is a tool that a hosted runner has, and that is installed when steps name it and the sandbox lacks it.
type runnerTool struct {
	commands []string
	// actions install the tool themselves. Each is a part of an action's name.
	actions []string
	// needs are commands that the tool runs.
	needs []string
	// The tool comes from a release, or else from a script. packages are apt's, and are skipped for a release where
	// there is no root.
	release          *toolcache.Release
	script, packages string
}

// aptPrograms each come from the package of the same name.
const aptPrograms = "ant clang cmake curl gpg jq make pipx pkg-config rsync shellcheck sqlite3 unzip wget zip zstd"

var runnerTools = append([]runnerTool{
	{commands: []string{"gh"}, release: &toolcache.GitHubCLI},
	{commands: []string{"mvn"}, release: &toolcache.Maven, needs: []string{"java"}, actions: []string{"setup-maven"}},
	{commands: []string{"pwsh"}, release: &toolcache.PowerShell, packages: "^libicu[0-9]+$"},
	{commands: []string{"go", "gofmt"}, release: &toolcache.Go, actions: []string{"setup-go"}},
	{commands: []string{"node", "npm", "npx", "corepack"}, release: &toolcache.Node20, actions: []string{"setup-node"}},
	{
		commands: []string{"yarn"}, needs: []string{"npm"},
		script: `npm install --global --prefix "$HOME/.runner" yarn@1`,
	},
	{
		commands: []string{"rustup", "cargo", "rustc"}, needs: []string{"curl", "cc"},
		script: `curl -fsS https://sh.rustup.rs -o "$1/rustup.sh"
			sh "$1/rustup.sh" -y --no-modify-path --profile minimal --component clippy,rustfmt`,
	},
	{
		commands: []string{"java", "javac"},
		packages: "default-jdk-headless",
		actions:  []string{"setup-java"},
	},
	{
		commands: []string{"python", "python3", "pip", "pip3"}, actions: []string{"setup-python"},
		packages: "python-is-python3 python3-pip python3-venv",
	},
	{commands: []string{"ruby", "gem"}, packages: "ruby-full", actions: []string{"setup-ruby"}},
	{commands: []string{"php", "composer"}, packages: "composer php-xml php-curl", actions: []string{"setup-php"}},
	{commands: []string{"dotnet"}, packages: "dotnet-sdk-8.0", actions: []string{"setup-dotnet"}},
	{commands: []string{"cc", "gcc", "g++"}, packages: "build-essential"},
	{commands: []string{"psql", "pg_isready", "createdb"}, packages: "postgresql-client"},
	{commands: []string{"mysql"}, packages: "default-mysql-client"},
	{commands: []string{"ninja"}, packages: "ninja-build"},
	{commands: []string{"xz"}, packages: "xz-utils"},
	{commands: []string{"lsb_release"}, packages: "lsb-release"},
	{commands: []string{"add-apt-repository"}, packages: "software-properties-common"},
	{commands: []string{"xvfb-run"}, packages: "xvfb xauth"},
}, packagesNamedAlike(aptPrograms)...)

func packagesNamedAlike(names string) (tools []runnerTool) {
	for name := range strings.FieldsSeq(names) {
		tools = append(tools, runnerTool{commands: []string{name}, packages: name})
	}
	return tools
}

func toolWith(command string) (runnerTool, bool) {
	i := slices.IndexFunc(runnerTools, func(tool runnerTool) bool { return slices.Contains(tool.commands, command) })
	if i < 0 {
		return runnerTool{}, false
	}
	return runnerTools[i], true
}

// isInstalledBy reports whether one of the steps installs the tool.
func (t runnerTool) isInstalledBy(steps []repoconfig.SetupStep) bool {
	return slices.ContainsFunc(steps, func(step repoconfig.SetupStep) bool {
		name := strings.ToLower(step.Uses.Text)
		return slices.ContainsFunc(t.actions, func(action string) bool { return strings.Contains(name, action+"@") })
	})
}

const maxScriptsRead = 20

var (
	scriptName = lazyregexp.New(`[\w./-]*\w\.(?:sh|bash|ps1)\b`)
	aptInstall = lazyregexp.New(`\bapt(?:-get)?\s+(?:-\S+\s+)*install\b`)
	aptUpdate  = lazyregexp.New(`\bapt(?:-get)?\s+(?:-\S+\s+)*update\b`)
)

// shortfall is what some steps expect of a hosted runner, and the sandbox lacks.
type shortfall struct {
	// tools are in the order in which to install them.
	tools []runnerTool
	// packageLists means that a step installs packages before any updates apt's lists, which images leave out.
	packageLists bool
}

func (s shortfall) isEmpty() bool { return len(s.tools) == 0 && !s.packageLists }

// shortfallOf looks at the steps, and at the scripts below dir that they name.
func (r *runner) shortfallOf(ctx context.Context, steps []repoconfig.SetupStep, dir string) (s shortfall) {
	var commands []string
	var scripts string
	for _, step := range steps {
		commands = append(commands, step.Commands()...)
		scripts += step.Run + "\n"
	}
	commands = append(commands, repoconfig.CommandsIn(r.readScripts(ctx, scripts, dir))...)
	beforeUpdate := aptUpdate.Split(scripts, 2)[0]
	s.packageLists = r.HasRoot && aptInstall.MatchString(beforeUpdate)
	for _, command := range commands {
		r.addIfMissing(ctx, &s, path.Base(command), steps)
	}
	return s
}

// readScripts returns the text of the shell scripts that text names. One that cannot be read just names no tools.
func (r *runner) readScripts(ctx context.Context, text, dir string) string {
	names := scriptName.FindAllString(text, maxScriptsRead)
	if len(names) == 0 {
		return ""
	}
	// A name may follow a variable that holds dir, such as $GITHUB_ACTION_PATH.
	const read = `cd "$1"; shift
		for name; do
			case $name in *.ps1) echo pwsh; continue; esac
			for file in "./$name" "./${name#*/}"; do
				if [ -f "$file" ]; then head -c 50000 "$file"; echo; break; fi
			done
		done`
	scripts, _ := r.shell(ctx, nil, read, append([]string{dir}, names...)...)
	return scripts
}

// addIfMissing considers each tool once in a run.
func (r *runner) addIfMissing(ctx context.Context, s *shortfall, command string, steps []repoconfig.SetupStep) {
	if command == "gradlew" || command == "mvnw" {
		command = "java" // These are the repository's own scripts, and download the rest.
	}
	tool, isKnown := toolWith(command)
	if !isKnown || r.considered[command] {
		return
	}
	r.considered[command] = true
	if tool.isInstalledBy(steps) {
		r.consider(tool)
		return
	}
	if _, err := r.shell(ctx, nil, `PATH=$1; command -v "$2"`, r.searchPath(r.basePath), command); err == nil {
		return
	}
	r.consider(tool)
	for _, needed := range tool.needs {
		r.addIfMissing(ctx, s, needed, steps)
	}
	s.tools = append(s.tools, tool)
}

func (r *runner) consider(tool runnerTool) {
	for _, command := range tool.commands {
		r.considered[command] = true
	}
}

// makeUp installs what it can. A failure is only logged, since the step that names a tool may never run it.
func (r *runner) makeUp(ctx context.Context, s shortfall, log *stepLog) (outcome string) {
	var failures []error
	needsLists := s.packageLists || slices.ContainsFunc(s.tools, func(t runnerTool) bool { return t.packages != "" })
	if needsLists && r.HasRoot {
		failures = append(
			failures,
			r.runInstaller(ctx, log, `! command -v apt-get >/dev/null || sudo apt-get -qq update`),
		)
	}
	for _, tool := range s.tools {
		log.print("Installing " + tool.commands[0] + ", which a hosted runner has.")
		if err := r.install(ctx, tool, log); err != nil {
			failures = append(failures, fmt.Errorf("installing %s: %w", tool.commands[0], err))
		}
	}
	outcome = log.conclude(errors.Join(failures...))
	if outcome == Failure {
		log.print("Going on, because the steps may do without it.")
	}
	return outcome
}

func (r *runner) install(ctx context.Context, tool runnerTool, log *stepLog) error {
	if tool.script != "" {
		r.lastPath = append(r.lastPath, r.persistentDir("bin"), path.Join(r.Home, ".cargo/bin"))
		return r.runInstaller(ctx, log, tool.script, r.scratch)
	}
	if tool.release != nil {
		if err := r.installRelease(ctx, *tool.release); err != nil || tool.packages == "" || !r.HasRoot {
			return err
		}
	}
	if !r.HasRoot {
		return fmt.Errorf("the sandbox has no root. %s", repoconfig.UseAnImage)
	}
	const install = `command -v apt-get >/dev/null || { echo "The image has no apt: install it in a step."; exit 1; }
		sudo apt-get -qq install --no-install-recommends "$@"`
	return r.runInstaller(ctx, log, install, strings.Fields(tool.packages)...)
}

func (r *runner) installRelease(ctx context.Context, release toolcache.Release) error {
	entry, err := r.sharedEntry(ctx, release)
	if err != nil {
		return err
	}
	if err := r.linkSharedTools(ctx, entry); err != nil {
		return err
	}
	r.lastPath = append(r.lastPath, path.Join(r.toolCache(), entry, path.Dir(release.Program)))
	_, err = r.copyUsedTools(ctx)
	return err
}

func (r *runner) runInstaller(ctx context.Context, log *stepLog, text string, args ...string) error {
	command := script(nil, text, args...)
	command.Env = []string{"PATH=" + r.searchPath(r.basePath)}
	command.MergeStderr = true
	output := &commandReader{log: log, stepResults: stepResults{map[string]string{}, map[string]string{}}}
	defer output.endLine()
	return r.exec(ctx, command, output)
}
