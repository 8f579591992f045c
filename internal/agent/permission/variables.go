package permission

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// commandVariables lists the environment variables whose value some program runs as a command.
const commandVariables = "PAGER EDITOR VISUAL MANPAGER BROWSER PROMPT_COMMAND SSH_ASKPASS " +
	"GIT_PAGER GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS GIT_EXTERNAL_DIFF GIT_PROXY_COMMAND"

// steeringVariables lists other environment variables that change which code a command runs.
const steeringVariables = "PATH CDPATH HOME PWD OLDPWD IFS ENV SHELL SHELLOPTS GLOBIGNORE EXECIGNORE " +
	"POSIXLY_CORRECT PS4 ZDOTDIR RANDOM SRANDOM SECONDS OPTIND HISTCMD GCONV_PATH RIPGREP_CONFIG_PATH " +
	"GREP_OPTIONS TAR_OPTIONS CURL_HOME WGETRC NODE_OPTIONS NODE_PATH PYTHONSTARTUP PYTHONHOME RUBYOPT RUBYLIB " +
	"JAVA_TOOL_OPTIONS GOFLAGS MAKEFLAGS CC CXX RUSTC_WRAPPER"

// steersPrograms reports whether a variable changes which code a command runs, or where it connects.
func steersPrograms(name string) bool {
	for prefix := range strings.FieldsSeq("GIT_AUTHOR_ GIT_COMMITTER_ GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS") {
		if strings.HasPrefix(name, prefix) {
			return false
		}
	}
	for prefix := range strings.FieldsSeq("LD_ DYLD_ BASH GIT_ LESS XDG_CONFIG_ PERL5 NPM_CONFIG_ npm_config_") {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return listed(commandVariables, name) || strings.HasSuffix(strings.ToUpper(name), "_PROXY") ||
		listed(steeringVariables, name)
}

func (s *scan) assignment(a *syntax.Assign, dirs []string) {
	s.arithmetic(a.Index)
	switch {
	case a.Name == nil && a.Value != nil: // An argument of declare or export that is not a plain assignment.
		for _, w := range s.words(dirs, a.Value) {
			if !w.isFlag() {
				s.assignText(w, dirs)
			}
		}
	case a.Array != nil:
		s.assign(a.Name.Value, dirs)
		for _, element := range a.Array.Elems {
			if element.Value != nil {
				s.assign(a.Name.Value, dirs, s.words(dirs, element.Value)...)
			}
		}
	case a.Value != nil:
		s.assign(a.Name.Value, dirs, evaluate(a.Value.Parts, s.variables(dirs)))
	case a.Name != nil:
		s.assign(a.Name.Value, dirs)
	}
}

// assignText records an assignment that is given as a NAME=VALUE argument.
func (s *scan) assignText(w word, dirs []string) {
	name, value, _ := strings.Cut(w.text, "=")
	if !syntax.ValidName(name) || w.splits {
		s.reassigned = true
		s.evaluation()
	}
	s.assign(name, dirs, word{text: value})
}

func (s *scan) assign(name string, dirs []string, values ...word) {
	s.reassigned = s.reassigned || name == "HOME" || name == "PWD"
	holdsCommand := listed(commandVariables, name)
	if holdsCommand && len(values) == 1 && doesNothing(values[0]) {
		return
	}
	if steersPrograms(name) {
		s.add(s.unchecked("setting "+quoted(name), "That variable changes what commands run."))
	} else {
		s.add(s.harmless("setting " + quoted(name)))
	}
	for _, value := range values {
		s.quotesSubstitution = s.quotesSubstitution || holdsSubstitution(value.text)
		switch {
		case holdsCommand:
			s.script(value, dirs)
		case strings.HasPrefix(name, "GIT_CONFIG") && strings.Contains(strings.ToLower(value.text), "alias."):
			s.unknowable("defining a git alias")
		}
		// The scan does not track later uses of the variable, so apply the path rules to its value now.
		s.use(value, dirs, access{kind: Read, maybeText: true})
		s.use(value, dirs, access{kind: Write, maybeText: true})
	}
}

// doesNothing reports whether a pager or editor command is one of the usual ways to turn the feature off.
func doesNothing(command word) bool { return command.text == "" || listed("cat true :", command.text) }

// declaration scans export, declare and similar builtins. With a flag they need approval, because -n can make one
// variable an alias of another.
func (s *scan) declaration(d *syntax.DeclClause, dirs []string) {
	args := []word{{text: d.Variant.Value}}
	plain := len(d.Args) > 0
	for _, a := range d.Args {
		if a.Name == nil && a.Value != nil {
			args = append(args, s.words(dirs, a.Value)...)
			plain = false
		}
	}
	s.evaluates = s.evaluates || !plain
	s.add(s.commandNeed(args, plain, risk{}))
}
