package permission

import (
	"slices"
	"strings"
)

// program describes what is known about a command. Its lists of flags are space-separated. The zero value describes an
// unknown program: it needs approval, and any argument may be a path that it changes.
type program struct {
	// readOnly means that the program needs no approval. onlyReads means that it does not change the files
	// that it is given.
	readOnly, onlyReads bool
	// risky lists flags that run other commands, which a rule for this program does not cover. wider lists flags that
	// read files which the arguments do not name, and so need approval.
	risky, wider string
	// outputs are flags whose value is a file to write.
	outputs string
	// textFlags take a value that is not a path. codeFlags take a value that is code, which is searched for URLs.
	textFlags, codeFlags string
	// fileFlags take a value that is a path.
	fileFlags string
	// textOperands is how many leading operands are not paths, such as a script, a pattern or a subcommand.
	textOperands int
	// files means that the operands are always paths, even if they do not look like paths.
	files bool
	// namesOnly means that the program never shows a file's contents, so it is harmless even on unknown paths.
	namesOnly bool
	// tree means that the program recurses into directories. downloads means that its operands are URLs.
	tree, downloads bool
	// takesNames means that bash evaluates some of its arguments as names of variables.
	takesNames bool
}

const (
	allText       = 1 << 30
	grepTextFlags = "-e --regexp -A -B -C -m --max-count --include --exclude --exclude-dir"
)

// describe returns what is known about a program that is called with the given arguments.
func describe(name string, args []word) program {
	if p, ok := describeReader(name, args); ok {
		p.onlyReads = true
		return p
	}
	switch name {
	case "rm", "mv", "rmdir", "shred":
		return program{files: true, tree: name == "rm" || name == "mv" && !endsInDirectory(args)}
	case "chmod", "chown", "chgrp":
		return program{files: true, textOperands: 1, tree: hasFlag(args, "-R --recursive")}
	case "cp", "ln", "touch", "mkdir", "tee", "truncate", "install", "rsync":
		return program{files: true}
	case "tar", "zip":
		return program{
			risky:     "--to-command --checkpoint-action --use-compress-program -I --unzip-command",
			textFlags: "--exclude --transform",
		}
	case "curl":
		return program{
			downloads: true,
			risky:     "-K --config --connect-to --resolve -x --proxy --unix-socket",
			outputs:   "-o --output",
			textFlags: "-X --request -H --header -A --user-agent -u --user -w --write-out -m --max-time " +
				"--connect-timeout --retry --retry-delay --max-redirs -e --referer -r --range --data-raw --proto " +
				"--noproxy",
			fileFlags: "-d --data --data-binary --data-urlencode --json -F --form -T --upload-file -b --cookie " +
				"-c --cookie-jar -D --dump-header --cacert --cert --key",
		}
	case "wget":
		return program{
			downloads: true,
			risky:     "-i --input-file -e --execute --config --use-askpass",
			outputs:   "-O --output-document -o --output-file",
			textFlags: "--header -U --user-agent -T --timeout -t --tries --post-data",
			fileFlags: "-P --directory-prefix --post-file",
		}
	case "go":
		return program{
			textOperands: 1,
			risky:        "-exec --exec -toolexec --toolexec -vettool --vettool",
			textFlags:    "-run -skip -bench -fuzz -list -ldflags -gcflags -tags -f",
		}
	case "npm", "pnpm", "yarn", "bun":
		p := program{textOperands: 1, textFlags: "-t -g --grep"}
		if len(args) > 0 && args[0].text == "run" {
			p.textOperands = 2
		}
		return p
	case "gh":
		if len(args) > 0 && args[0].text == "api" {
			return program{textOperands: 2, textFlags: "-X --method -H --header -f -q --jq"}
		}
		return program{textOperands: 2, textFlags: "-t --title -b --body -q --jq"}
	case "cargo", "docker", "kubectl", "dotnet", "pip", "pip3", "uv":
		return program{textOperands: 1}
	case "python", "python3":
		return program{codeFlags: "-c", textFlags: "-m -k"}
	case "node", "ruby", "perl":
		return program{codeFlags: "-e -E --eval"}
	case "read", "unset", "mapfile", "readarray", "getopts", "wait":
		return program{textOperands: allText, textFlags: "-d -p", takesNames: true, risky: "-C"}
	}
	return program{textFlags: "-k --grep --regex --regexp --pattern --filter --message --format"}
}

// describeReader describes the programs that normally only read. Those that it marks readOnly need no approval.
func describeReader(name string, args []word) (program, bool) {
	switch name {
	case "echo", "pwd", "true", "false", ":", "sleep", "exit", "basename", "dirname", "tr", "seq", "uname",
		"whoami", "which", "type":
		return program{readOnly: true, textOperands: allText}, true
	case "printf":
		sets := printfSetsVariable(args)
		return program{readOnly: !sets, takesNames: sets, textOperands: allText}, true
	case "set":
		return program{
			readOnly: len(args) > 0 &&
				allOf(args, "-e -u -x -o -eu -ex -eux -eo -euo -euxo +e +x pipefail errexit nounset"),
			textOperands: allText,
		}, true
	case "test", "[":
		// In [ "$a" "$b" ] the first word could be -v.
		names := hasFlag(args, "-v -R") || couldBeUnaryTest(args)
		return program{readOnly: !names, takesNames: names, namesOnly: true}, true
	case "ls", "stat":
		return program{readOnly: true, files: true, namesOnly: true, textFlags: "--format --printf --ignore"}, true
	case "cat", "nl", "cmp":
		return program{readOnly: true, files: true}, true
	case "head", "tail":
		return program{readOnly: true, files: true, textFlags: "-n -c"}, true
	case "wc", "du":
		return program{readOnly: true, files: true, namesOnly: true, wider: "--files0-from"}, true
	case "cut":
		return program{readOnly: true, files: true, textFlags: "-d --delimiter --output-delimiter -f -c -b"}, true
	case "sort":
		return program{readOnly: true, files: true, outputs: "-o --output", textFlags: "-t --field-separator -k",
			risky: "--compress-program", wider: "-T --temporary-directory --files0-from"}, true
	case "uniq": // A second operand is uniq's output file.
		operands := slices.DeleteFunc(slices.Clone(args), word.isFlag)
		unclear := slices.ContainsFunc(args, func(w word) bool { return !w.exact() || w.text == "--" })
		return program{readOnly: true, files: true}, len(operands) < 2 && !unclear
	case "grep", "egrep", "fgrep":
		return program{
			readOnly:     true,
			files:        true,
			textOperands: patternOperand(args),
			textFlags:    grepTextFlags,
			wider:        "-R --dereference-recursive -f --file",
			tree:         hasFlag(args, "-r -R --recursive -d --directories"),
		}, true
	case "rg":
		return program{
			readOnly:     true,
			files:        true,
			tree:         true,
			textOperands: patternOperand(args),
			textFlags:    grepTextFlags + " -g --glob --iglob -t --type -T -r --replace",
			risky:        "--pre --hostname-bin",
			wider:        "-z --search-zip -L --follow -f --file",
		}, true
	case "sed":
		printsLines := len(args) > 1 && args[0].text == "-n" && strings.TrimLeft(args[1].text, "0123456789,$") == "p" &&
			!slices.ContainsFunc(args[2:], func(w word) bool { return w.isFlag() || w.couldHideFlag() })
		return program{
			readOnly:     printsLines,
			files:        true,
			textOperands: patternOperand(args),
			textFlags:    "-e --expression",
		}, true
	case "awk", "gawk", "mawk":
		return program{files: true, textOperands: patternOperand(args), textFlags: "-F -v -e"}, true
	case "jq":
		return program{files: true, textOperands: patternOperand(args)}, true
	case "diff", "file", "less", "realpath", "readlink", "tree", "sha256sum", "md5sum", "source", ".":
		return program{files: true}, true
	}
	return program{}, false
}

// changesOperands reports whether a call may change the files that it is given. sed and awk do so only with -i.
func (p program) changesOperands(c call) bool {
	name, _ := c.args[0].program()
	return !p.onlyReads || listed("sed awk gawk", name) && hasFlag(c.args[1:], "-i --in-place")
}

// patternOperand returns how many leading operands are the pattern or script: 1, or 0 if a flag supplies it
// or says that there is none.
func patternOperand(args []word) int {
	if hasFlag(args, "-e -f --regexp --expression --file --files --from-file") {
		return 0
	}
	return 1
}

// printfSetsVariable reports whether a call of printf might set a variable, through -v or through %n in the format.
func printfSetsVariable(args []word) bool {
	options, operands := splitOptions(args, "")
	if len(options) > 0 || len(operands) == 0 || !operands[0].exact() {
		return true
	}
	return slices.ContainsFunc(strings.Split(operands[0].text, "%")[1:], func(directive string) bool {
		return strings.HasPrefix(strings.TrimLeft(directive, "#'-+ .*0123456789hjlLtz"), "n")
	})
}

func couldBeUnaryTest(args []word) bool {
	for i, arg := range args {
		if arg.splits || arg.glob ||
			arg.couldHideFlag() && i+1 < len(args) &&
				!listed("] = == != -eq -ne -lt -le -gt -ge -nt -ot", args[i+1].text) {
			return true
		}
	}
	return false
}

// endsInDirectory reports whether the last argument is the current directory. Moving a file there does not
// affect the other files in it.
func endsInDirectory(args []word) bool {
	return len(args) > 0 && listed(". ./", args[len(args)-1].text)
}

func allOf(args []word, list string) bool {
	return !slices.ContainsFunc(args, func(arg word) bool { return !listed(list, arg.text) })
}

// riskIn returns the first argument that is one of the flags, or that could expand to any flag.
func (p program) riskIn(args []word, flags string) risk {
	if flags == "" && p.outputs == "" {
		return risk{}
	}
	if arg, found := findFlag(args, flags); found {
		return risk{
			arg.text,
			quoted(arg.String()) + " makes it run or reach more than it names, so a rule must spell that out.",
		}
	}
	for i, arg := range args {
		if arg.text == "--" && (i == 0 || !args[i-1].isFlag()) {
			break
		}
		isValue := i > 0 && !arg.splits && !arg.glob && p.takesValue(args[i-1])
		if arg.couldHideFlag() && !isValue {
			return risk{
				arg.text,
				quoted(arg.String()) + " could turn into any flag; write it out, or put it after `--`.",
			}
		}
	}
	return risk{}
}

func (p program) takesValue(flag word) bool {
	return listed(p.textFlags, flag.text) || listed(p.codeFlags, flag.text) || listed(p.fileFlags, flag.text) ||
		listed(p.outputs, flag.text)
}
