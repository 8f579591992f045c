package permission

import (
	"path"
	"slices"
	"strings"
)

// surelyMatches reports whether an allow rule matches a command. It is strict: the words must be known and equal.
func surelyMatches(rule Pattern, args []word) bool {
	begins := func(args []word) bool {
		return len(args) >= len(rule.words) && (rule.open || len(args) == len(rule.words)) &&
			slices.EqualFunc(rule.words, args[:len(rule.words)],
				func(want string, got word) bool { return got.exact() && got.text == want })
	}
	return begins(args) || args[0].text == "git" && begins(slices.Concat(args[:1], splitGit(args).command))
}

// couldMatch reports whether a deny or ask rule might match a command. It is generous: the program may be in any
// directory, flags may come in any order, more arguments may follow, and an unknown word may be anything.
func couldMatch(rule []string, args []word) bool {
	name, _ := args[0].program()
	if subcommand, ok := strings.CutPrefix(name, "git-"); ok && rule[0] == "git" {
		name = "git"
		args = slices.Concat([]word{{text: "git"}, {text: subcommand}}, args[1:])
	}
	if name != path.Base(rule[0]) {
		return false
	}
	var operands []string
	for _, want := range rule[1:] {
		if !(word{text: want}).isFlag() {
			operands = append(operands, want)
		} else if !couldHaveFlag(args[1:], want) {
			return false
		}
	}
	return couldBeginWith(args[1:], operands, name == "git")
}

// couldBeginWith reports whether args might start with the operands, skipping flags and words that may be
// the values of flags.
func couldBeginWith(args []word, operands []string, isGit bool) bool {
	for i, arg := range args {
		afterFlag := i > 0 && args[i-1].isFlag() && !strings.Contains(args[i-1].text, "=") &&
			(!isGit || args[i-1].text != "--no-pager")
		switch {
		case len(operands) == 0 || arg.splits:
			return true
		case arg.isFlag() || strings.HasPrefix(arg.text, "+") && arg.text != operands[0]:
		case isGit && i > 0 && listed("-C --git-dir --work-tree", args[i-1].text) && arg.text != operands[0]:
		case !arg.exact() && arg.couldBe(operands[0]):
			return true
		case arg.text == operands[0], strings.HasPrefix(arg.text, operands[0]+":"),
			path.Clean(arg.text) == path.Clean(operands[0]):
			operands = operands[1:]
		case !afterFlag:
			return false
		}
	}
	return len(operands) == 0
}

// couldHaveFlag reports whether the arguments set a flag, or might expand to it.
func couldHaveFlag(args []word, flag string) bool {
	has := func(flag string) bool {
		return slices.ContainsFunc(args, func(arg word) bool { return arg.couldHideFlag() || givesFlag(arg, flag) })
	}
	if has(flag) {
		return true
	}
	// A rule's -rf also matches -r -f.
	return flag[1] != '-' &&
		!strings.ContainsFunc(flag[1:], func(letter rune) bool { return !has("-" + string(letter)) })
}

// givesFlag reports whether an argument sets a flag. Short flags may be combined, and long flags may be
// abbreviated or have =VALUE.
func givesFlag(arg word, flag string) bool {
	name, _, _ := strings.Cut(arg.text, "=")
	switch {
	case !arg.isFlag():
		return false
	case name == flag || arg.text == flag:
		return true
	case strings.HasPrefix(name, "--"):
		return len(name) > 2 && strings.HasPrefix(flag, name)
	}
	return len(flag) == 2 && strings.Contains(name[1:], flag[1:])
}

// findFlag returns the first argument that gives one of the flags.
func findFlag(args []word, flags string) (word, bool) {
	for _, arg := range args {
		for flag := range strings.FieldsSeq(flags) {
			if givesFlag(arg, flag) {
				return arg, true
			}
		}
	}
	return word{}, false
}

func hasFlag(args []word, flags string) bool {
	_, found := findFlag(args, flags)
	return found
}
