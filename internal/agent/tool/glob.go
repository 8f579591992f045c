package tool

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

const maxGlobFiles = 500

// glob filters ripgrep's list itself, because ripgrep's own --glob brings ignored files back.
func (l *Local) glob(in invocation) (string, error) {
	var args searchScope
	if err := in.decode(&args); err != nil {
		return "", err
	}
	targets, err := l.targets(args)
	if err != nil {
		return "", err
	}
	pattern, err := compileGlob(strings.TrimPrefix(strings.TrimPrefix(args.Pattern, l.opts.Root+"/"), "./"))
	if err != nil {
		return "", fmt.Errorf("%q is not a valid pattern; check its brackets and braces", args.Pattern)
	}
	keep := func(file string) bool {
		if !strings.Contains(args.Pattern, "/") {
			return pattern.MatchString(path.Base(file))
		}
		return pattern.MatchString(file) || slices.ContainsFunc(targets, func(dir string) bool {
			below, ok := strings.CutPrefix(file, dir+"/")
			return ok && pattern.MatchString(below)
		})
	}
	text, err := l.search(in.ctx, search{flags: []string{"--files"}, targets: targets, keep: keep, limit: maxGlobFiles})
	return cmp.Or(text, "No files match."), err
}

var (
	globToken   = regexp.MustCompile(`(?s)\*\*/|\*\*|\[[^\]]+\]|\\.|.`)
	globMeaning = map[string]string{"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
)

func compileGlob(pattern string) (*regexp.Regexp, error) {
	braces := 0
	expression := globToken.ReplaceAllStringFunc(pattern, func(token string) string {
		switch {
		case token == "{":
			braces++
			return "(?:"
		case token == "," && braces > 0:
			return "|"
		case token == "}" && braces > 0:
			braces--
			return ")"
		case token[0] == '[' && len(token) > 1:
			// The literal reading is for directories such as app/[id].
			return "(?:" + strings.Replace(token, "[!", "[^", 1) + "|" + regexp.QuoteMeta(token) + ")"
		case token[0] == '\\':
			return regexp.QuoteMeta(token[1:])
		}
		return cmp.Or(globMeaning[token], regexp.QuoteMeta(token))
	})
	return regexp.Compile("^" + expression + "$")
}
