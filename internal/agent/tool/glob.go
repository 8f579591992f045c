package tool

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

const maxGlobFiles = 500

func (l *Local) glob(in invocation) (string, error) {
	var args searchScope
	if err := in.decode(&args); err != nil {
		return "", err
	}
	s, err := l.newSearch(in, args)
	if err != nil {
		return "", err
	}
	s.keep, err = l.matcher(args.Pattern, s.targets)
	if err != nil {
		return "", err
	}
	s.flags = []string{"--files"}
	s.fileFlags = append(s.fileFlags, nameFlags(args.Pattern)...)
	s.limit = maxGlobFiles
	text, err := l.search(in.ctx, s)
	return cmp.Or(text, "No files match."), err
}

// matcher returns a filter for ripgrep's results. ripgrep's own --glob is not used, because it overrides .gitignore.
func (l *Local) matcher(glob string, targets []string) (func(file string) bool, error) {
	relative := strings.TrimPrefix(strings.TrimPrefix(glob, l.opts.Root+"/"), "./")
	pattern, err := compileGlob(strings.TrimPrefix(relative, "/"))
	if err != nil {
		return nil, fmt.Errorf("%q is not a valid pattern; check its brackets and braces", glob)
	}
	if !strings.Contains(glob, "/") {
		return func(file string) bool { return pattern.MatchString(path.Base(file)) }, nil
	}
	return func(file string) bool {
		return pattern.MatchString(strings.TrimPrefix(file, "/")) ||
			slices.ContainsFunc(targets, func(dir string) bool {
				below, ok := strings.CutPrefix(file, dir+"/")
				return ok && pattern.MatchString(below)
			})
	}, nil
}

// plainName matches the last part of a glob if ripgrep and compileGlob read it alike, such as *_test.{go,ts}.
var plainName = lazyregexp.New(`(?:^|/)\*?((?:[\w.-]+\*?)*(?:\{[\w.-]+(?:,[\w.-]+)*\})?)$`)

// nameFlags returns flags that let ripgrep skip files whose names cannot match. They define a file type, which
// respects .gitignore, unlike a glob.
func nameFlags(glob string) []string {
	name := plainName.FindStringSubmatch(glob)
	if name == nil || name[1] == "" {
		return nil
	}
	return []string{"--type-add=wanted:*" + name[1], "--type=wanted"}
}

var (
	globToken   = lazyregexp.New(`(?s)\*\*/|\*\*|\[[^\]]+\]|\\.|.`)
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
			// Brackets also match literally, for directories such as app/[id].
			return "(?:" + strings.Replace(token, "[!", "[^", 1) + "|" + regexp.QuoteMeta(token) + ")"
		case token[0] == '\\':
			return regexp.QuoteMeta(token[1:])
		}
		return cmp.Or(globMeaning[token], regexp.QuoteMeta(token))
	})
	return regexp.Compile("^" + expression + "$")
}
