package permission

import (
	"slices"
	"strings"
)

const (
	// gitCommandSettings lists the last parts of the names of settings whose value git runs as a command.
	gitCommandSettings = "pager editor sshcommand fsmonitor askpass external command cmd textconv clean smudge " +
		"process driver program"
	// gitCommandRunners lists the subcommands whose purpose is to run other programs.
	gitCommandRunners = "filter-branch difftool mergetool send-email instaweb daemon credential for-each-repo " +
		"merge-index remote-ext hook web--browse"
	gitOutputFlags      = "-o --output-directory --output"
	harmlessGitSettings = "core.quotepath core.autocrlf core.filemode core.abbrev commit.gpgsign tag.gpgsign " +
		"init.defaultbranch pull.rebase pull.ff push.default push.autosetupremote merge.conflictstyle diff.renames"
)

// gitCall is a git command line, split at its subcommand.
type gitCall struct {
	// dirs holds the values of -C, and settings holds the values of -c.
	dirs, settings []word
	// others are the remaining options that can change what git does.
	others  []word
	command []word
}

// splitGit separates git's own options from the subcommand and its arguments.
func splitGit(args []word) (g gitCall) {
	for args = args[1:]; len(args) > 0 && args[0].isFlag(); args = args[1:] {
		switch option := args[0].text; {
		case len(args) > 1 && option == "-C":
			g.dirs = append(g.dirs, args[1])
			args = args[1:]
		case len(args) > 1 && option == "-c":
			g.settings = append(g.settings, args[1])
			args = args[1:]
		case len(args) > 1 && listed("--git-dir --work-tree --namespace --config-env --attr-source", option):
			g.others = append(g.others, word{text: option + "=" + args[1].text, splits: args[1].splits})
			args = args[1:]
		case !listed("--no-pager -P --no-optional-locks --literal-pathspecs --no-replace-objects --version", option):
			g.others = append(g.others, args[0])
		}
	}
	g.command = args
	return g
}

// git scans a git command: its options, its settings and its subcommand.
func (s *scan) git(c call) {
	g := splitGit(c.args)
	var r risk
	for _, dir := range g.dirs {
		c.dirs = s.enter(dir, c.dirs)
		if dir.splits || dir.glob {
			r = risk{dir.text, "An unquoted directory after `-C` could turn into any option."}
		}
	}
	for _, option := range g.others {
		r = risk{option.text, quoted(option.String()) + " changes what git runs, so a rule must spell that out."}
		if setting, ok := strings.CutPrefix(option.text, "--config-env="); ok {
			key, _, _ := strings.Cut(setting, "=")
			s.gitSetting(word{text: key}, anyWords, c.dirs)
		}
	}
	s.operands(program{}, call{args: slices.Concat(c.args[:1], g.others), dirs: c.dirs})
	for _, setting := range g.settings {
		key, value, _ := strings.Cut(setting.text, "=")
		if !s.gitSetting(word{text: key, splits: setting.splits}, word{text: value}, c.dirs) {
			r = settingRisk(setting)
		}
	}
	if len(g.command) == 0 {
		s.add(s.commandNeed(c.args, r == risk{}, r))
		return
	}
	if inner := s.gitSubcommand(g.command, c.dirs); inner != (risk{}) {
		r = inner
	}
	p := describeGit(g.command[0].text, g.command[1:])
	rest := call{args: g.command, dirs: c.dirs}
	for _, output := range gitOutputs(g.command[0].text, g.command[1:]) {
		s.output(output, c.dirs)
	}
	if r == (risk{}) {
		s.ordinary(p, c.args, rest)
		return
	}
	s.add(s.commandNeed(c.args, false, r))
	s.operands(p, rest)
}

func settingRisk(setting word) risk {
	return risk{
		setting.text,
		"The setting " + quoted(setting.String()) + " may make git run other commands, so a rule must spell it out.",
	}
}

// gitSetting scans any command in the value of a git setting, and reports whether the setting is known to be harmless.
func (s *scan) gitSetting(key, value word, dirs []string) (harmless bool) {
	name := strings.ToLower(key.text)
	section, _, _ := strings.Cut(name, ".")
	last := name[strings.LastIndexByte(name, '.')+1:]
	switch {
	case !key.exact() || key.splits || section == "alias":
		s.unknowable("the git setting " + quoted(key.String()))
		return false
	case listed("pager editor", last) && doesNothing(value):
		return true
	case listed(gitCommandSettings, last):
		s.script(value, dirs)
		return false
	}
	return listed("user color advice status log", section) ||
		listed(harmlessGitSettings, name)
}

// gitSubcommand scans the commands that a git subcommand would run, now or later, as with `rebase -x` or `config`.
func (s *scan) gitSubcommand(command []word, dirs []string) risk {
	name := command[0]
	args := command[1:]
	runsCommands := func(w word) risk {
		return risk{w.text, quoted(w.String()) + " makes git run other commands, so a rule must spell that out."}
	}
	switch {
	case !name.exact():
		return risk{name.text, "Its subcommand is not known in advance."}
	case name.text == "config":
		return s.gitConfig(args, dirs)
	case listed("bisect submodule", name.text):
		if i := slices.IndexFunc(args, func(w word) bool { return w.couldBe("run") || w.couldBe("foreach") }); i >= 0 {
			_, inner := splitOptions(args[i+1:], "")
			if name.text == "bisect" {
				s.run(call{args: inner, stdin: anyWords, dirs: dirs})
			} else {
				s.script(joinWords(inner), dirs)
			}
			return runsCommands(args[i])
		}
	case name.text == "rebase":
		for _, script := range valuesOf(args, "-x --exec") {
			s.script(script, dirs)
		}
	case listed(gitCommandRunners, name.text):
		return runsCommands(name)
	}
	return risk{}
}

func (s *scan) gitConfig(args []word, dirs []string) risk {
	if readsGitConfig(args) {
		return risk{}
	}
	options, operands := splitOptions(args, "-f --file --type --comment")
	if len(operands) > 0 && listed("set unset", operands[0].text) {
		_, operands = splitOptions(operands[1:], "-f --file --type --comment")
	}
	if len(operands) == 0 || hasFlag(options, "-e --edit --rename-section") {
		return settingRisk(joinWords(args))
	}
	if len(operands) > 1 && s.gitSetting(operands[0], operands[1], dirs) {
		return risk{}
	}
	return settingRisk(operands[0])
}

func readsGitConfig(args []word) bool {
	options, operands := splitOptions(args, "")
	if slices.ContainsFunc(args, func(w word) bool { return !w.exact() }) ||
		!allOf(options, "--get --get-all --get-regexp -l --list --global --local --show-origin --bool") {
		return false
	}
	return len(operands) == 0 || len(operands) == 1 && operands[0].text != "edit" ||
		len(operands) == 2 && operands[0].text == "get"
}

// describeGit describes a git subcommand.
func describeGit(subcommand string, args []word) program {
	reader := program{readOnly: true, onlyReads: true, namesOnly: true}
	switch subcommand {
	case "status", "rev-parse", "ls-files", "ls-tree", "merge-base", "describe", "show-ref":
		return reader
	case "log", "show", "diff", "blame", "shortlog", "rev-list", "diff-tree", "diff-index", "diff-files",
		"whatchanged", "range-diff":
		reader.namesOnly = !listed("diff blame", subcommand)
		reader.outputs = "--output"
		reader.risky = "--ext-diff"
		reader.textFlags = "--grep --author --since --until -G -L"
		if subcommand != "blame" {
			reader.textFlags += " -S" // For blame, -S names a file.
		}
		return reader
	case "grep":
		reader.risky = "-O --open-files-in-pager -f"
		reader.textOperands = patternOperand(args)
		reader.textFlags = grepTextFlags
		reader.namesOnly = false
		reader.tree = true
		return reader
	case "branch", "tag", "remote":
		reader.readOnly = allOf(args, "-a -r -v -vv --all --list --show-current")
		reader.textOperands = allText
		return reader
	case "clone":
		return program{risky: "-u --upload-pack -c --config --template"}
	case "fetch", "pull", "push", "ls-remote", "fetch-pack", "send-pack":
		return program{risky: "--upload-pack --receive-pack --exec"}
	case "format-patch", "bugreport", "diagnose":
		return program{outputs: gitOutputFlags, textFlags: "-s --suffix --subject-prefix"}
	case "fast-export", "fast-import":
		return program{outputs: "--export-marks --export-pack-edges --output"}
	case "mailsplit", "index-pack":
		return program{outputs: "-o"}
	case "read-tree":
		return program{outputs: "--index-output"}
	case "checkout-index":
		return program{outputs: "--prefix"}
	case "apply":
		return program{risky: "--unsafe-paths", outputs: "--build-fake-ancestor"}
	case "archive", "stash", "reflog":
		return program{risky: "--exec --remote", outputs: "--output -o", textFlags: "-m --message"}
	case "rebase":
		return program{risky: "-x --exec"}
	case "init":
		return program{risky: "--template"}
	case "add":
		return program{onlyReads: true}
	}
	return program{textFlags: "-m --message --author -b"}
}

// gitOutputs returns what a subcommand writes outside the repository's own data, although no output flag names it.
// Subcommands that keep the work tree in step with commits, such as checkout, need only a rule for git.
func gitOutputs(subcommand string, args []word) []word {
	// Git chooses the names of some files, so this name stands for any new file in the working directory.
	here := []word{{text: "git-" + subcommand + "-output"}}
	operands := slices.DeleteFunc(slices.Clone(args), word.isFlag)
	switch subcommand {
	case "format-patch", "bugreport", "diagnose":
		if !hasFlag(args, gitOutputFlags+" --stdout") {
			return here
		}
	case "unpack-file":
		return here
	case "bundle":
		if len(operands) > 1 && operands[0].couldBe("create") {
			return operands[1:2]
		}
	case "pack-objects", "merge-file":
		if !hasFlag(args, "-p --stdout") {
			return operands
		}
	case "mailinfo":
		return operands
	case "interpret-trailers":
		if hasFlag(args, "--in-place") {
			return operands
		}
	case "config":
		if !readsGitConfig(args) && !hasFlag(args, "--get --get-all --get-regexp -l --list") {
			return valuesOf(args, "-f --file")
		}
	}
	return nil
}
