package hook

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/repoconfig"
)

const (
	// rootVariables are all set to the repository's root. Hooks written for different agents expect different names.
	rootVariables = "CLAUDE_PROJECT_DIR COPILOT_PROJECT_DIR workspaceFolder"
	// maxVariableBytes keeps a long prompt below the size at which Linux refuses to start any process.
	maxVariableBytes = 100 << 10

	causeCRLF          = "its script has Windows line endings (CRLF); save it with LF"
	causeNoInterpreter = "its script's #! line names no program, as happens with Windows line endings (CRLF); " +
		"save it with LF, or install the program"
	causeSyntax        = "its script has a syntax error, as one with Windows line endings (CRLF) does"
	causeNotExecutable = "its script is not executable; run `git add --chmod=+x` and `chmod +x` on it, " +
		"or name an interpreter before it"
)

func (f *firing) execute(ctx context.Context, h repoconfig.Hook, payload []byte, r *reply) (err error) {
	if f.runner.Exec == nil {
		return errors.New("has nowhere to run")
	}
	c := f.command(h)
	c.Stdin = payload
	r.exitCode, err = f.runner.Exec(ctx, c, &r.stdout, &r.stderr)
	switch {
	case err == nil:
		return nil
	// Match on text, because an error from a sandbox has lost its type.
	case h.Exec != "" && strings.Contains(err.Error(), "permission denied"):
		return fmt.Errorf("could not run: %s (%w)", causeNotExecutable, err)
	case strings.Contains(err.Error(), "no such file"):
		return fmt.Errorf("could not start in %s: that or its program is missing, or %s (%w)", c.Dir, causeCRLF, err)
	}
	return fmt.Errorf("could not start: %w", err)
}

func (f *firing) command(h repoconfig.Hook) Command {
	c := Command{Dir: workingDirectory(h, f.runner.Root)}
	for variable := range strings.FieldsSeq(rootVariables) {
		c.Env = append(c.Env, variable+"="+f.runner.Root)
	}
	for _, entry := range f.runner.Env {
		c.Env = append(c.Env, strings.ReplaceAll(entry[:min(len(entry), maxVariableBytes)], "\x00", ""))
	}
	// A value such as $PATH refers to the environment where the hook runs, so the hook's own shell must expand it.
	exports := ""
	for _, variable := range slices.Sorted(maps.Keys(h.Env)) {
		value := withRoot(h.Env[variable], f.runner.Root)
		if strings.Contains(value, "$") && syntax.ValidName(variable) {
			exports += "export " + variable + "=" + expandable(value) + "; "
		} else {
			c.Env = append(c.Env, variable+"="+value)
		}
	}
	shell := []string{"bash", "--noprofile", "--norc", "-c", "--"}
	if h.Exec == "" {
		c.Args = append(shell, exports+h.Bash)
		return c
	}
	if exports != "" {
		c.Args = append(shell, exports+`exec "$0" "$@"`)
	}
	for _, arg := range slices.Concat([]string{h.Exec}, h.Args) {
		c.Args = append(c.Args, withRoot(arg, f.runner.Root))
	}
	return c
}

func workingDirectory(h repoconfig.Hook, root string) string {
	return tool.Absolute(root, withRoot(h.Cwd, root))
}

// withRoot expands the rootVariables in text that no shell will see.
func withRoot(text, root string) string {
	for variable := range strings.FieldsSeq(rootVariables) {
		text = strings.NewReplacer("${"+variable+"}", root, "$"+variable, root).Replace(text)
	}
	return text
}

// expandable quotes a value so that the shell expands $NAME, ${NAME} and ${NAME:-default} in it, and nothing else.
func expandable(value string) string {
	var quoted strings.Builder
	marked := os.Expand(value, func(reference string) string { return "\x00" + reference + "\x00" })
	for i, piece := range strings.Split(marked, "\x00") {
		variable, fallback, _ := strings.Cut(piece, ":-")
		switch {
		case i%2 == 0:
			quoted.WriteString(quote(piece))
		case syntax.ValidName(variable):
			quoted.WriteString("${" + variable + ":-" + quote(fallback) + "}")
		default:
			quoted.WriteString(quote("$" + piece))
		}
	}
	return quoted.String()
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// diagnose recognises confusing shell errors and returns their likely cause, or "".
func diagnose(exitCode int, stderr string) string {
	has := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(stderr, sign) })
	}
	unstarted := exitCode == 126 || exitCode == 127
	switch {
	case has(`\r': command not found`, "\r: invalid option", "\r: numeric argument", `\r''`),
		unstarted && has(`\r`, "\r", "^M"):
		return causeCRLF
	case has("syntax error: unexpected end of file", "Syntax error: end of file unexpected",
		"Syntax error: word unexpected"):
		return causeSyntax
	case unstarted && has("required file not found", "bad interpreter"):
		return causeNoInterpreter
	case exitCode == 126 && has("Permission denied"):
		return causeNotExecutable
	}
	return ""
}
