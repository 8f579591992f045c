package repoconfig

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var interpreters = []string{"bash", "sh", "zsh", "node", "python", "python3", "ruby", "perl", "pwsh"}

// CheckScripts reports hooks whose script is missing or cannot be executed. Load does not check this, because a setup
// step may still create the script.
func (c *Config) CheckScripts(fsys fs.FS) []Diagnostic {
	var found []Diagnostic
	for _, hook := range c.Hooks {
		severity := Warning
		if events[hook.Event].guard {
			severity = Error // A guard that cannot run denies every call that it matches.
		}
		if p := hook.checkScript(fsys); p != nil {
			r := report{file: hook.File, diagnostics: &found}
			r.add(severity, *p)
		}
	}
	return found
}

// checkScript checks the script that a hook runs. It skips a command that is not a plain path in the repository.
func (h Hook) checkScript(fsys fs.FS) *problem {
	words := append([]string{h.Exec}, h.Args...)
	if h.Bash != "" {
		var err error
		words, err = firstCommand(h.Bash)
		if err != nil {
			return &problem{h.Line, "the command is not valid bash: " + err.Error(), "Check its quotes and brackets."}
		}
	}
	interpreted := len(words) > 1 && slices.Contains(interpreters, words[0])
	if interpreted {
		words = words[1:]
	}
	if len(words) == 0 || strings.HasPrefix(words[0], "-") || !interpreted && !strings.Contains(words[0], "/") {
		return nil
	}
	script := path.Join(h.Cwd, words[0])
	if path.IsAbs(words[0]) || !fs.ValidPath(script) || strings.ContainsAny(script, `$~*\`) {
		return nil
	}
	info, err := fs.Stat(fsys, script)
	switch {
	case absent(err):
		return &problem{h.Line, "the script " + script + " does not exist", "Commit it, or correct the path."}
	case err == nil && !interpreted && (info.IsDir() || info.Mode()&0o111 == 0):
		return &problem{
			h.Line,
			"the script " + script + " is not executable",
			"Run chmod +x on it and commit the change.",
		}
	}
	return nil
}

// firstCommand returns the leading literal words of the command that always runs first.
func firstCommand(script string) ([]string, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || len(file.Stmts) == 0 {
		return nil, err
	}
	command := file.Stmts[0].Cmd
	for {
		binary, ok := command.(*syntax.BinaryCmd)
		if !ok {
			break
		}
		command = binary.X.Cmd
	}
	var words []string
	if call, ok := command.(*syntax.CallExpr); ok {
		for _, arg := range call.Args {
			written := trimPair(script[arg.Pos().Offset():arg.End().Offset()], `""`, `''`)
			if strings.ContainsAny(written, "$`\"'") {
				break
			}
			words = append(words, written)
		}
	}
	return words, nil
}
