package tool

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

const defaultGrepLines = 200

type grepArguments struct {
	searchScope
	Mode        string `json:"output_mode"`
	Glob        string `json:"glob"`
	Type        string `json:"type"`
	IgnoreCase  bool   `json:"-i"`
	LineNumbers *bool  `json:"-n"`
	After       int    `json:"-A"`
	Before      int    `json:"-B"`
	Around      int    `json:"-C"`
	Multiline   bool   `json:"multiline"`
	Limit       int    `json:"head_limit"`
}

func (l *Local) grep(in invocation) (string, error) {
	var args grepArguments
	if err := in.decode(&args); err != nil {
		return "", err
	}
	s, err := l.newSearch(in, args.searchScope)
	if err != nil {
		return "", err
	}
	flags, err := args.flags()
	if err != nil {
		return "", err
	}
	if args.Glob != "" && !args.excludes() {
		s.keep, err = l.matcher(args.Glob, s.targets)
		if err != nil {
			return "", err
		}
	}
	s.flags = flags
	s.limit = cmp.Or(max(0, args.Limit), defaultGrepLines)
	s.fileFlags = append(s.fileFlags, args.fileFlags()...)
	s.mayMatch = requirementOf(args.Pattern)
	s.headed = args.hasContext()
	text, err := l.search(in.ctx, s)
	return cmp.Or(text, "No matches."), err
}

func (a grepArguments) excludes() bool { return strings.HasPrefix(a.Glob, "!") }

// flags returns ripgrep's flags. Each value is joined to its flag with "=", so that it cannot be read as a flag.
func (a grepArguments) flags() ([]string, error) {
	flags := []string{"--regexp=" + a.Pattern, "--with-filename", "--crlf"}
	switch a.Mode {
	case "", "content":
		flags = append(flags, "--null", "--no-heading", "--no-context-separator", "--max-columns=400",
			"--max-columns-preview", fmt.Sprint("--after-context=", max(0, cmp.Or(a.After, a.Around))),
			fmt.Sprint("--before-context=", max(0, cmp.Or(a.Before, a.Around))))
		if a.LineNumbers == nil || *a.LineNumbers {
			flags = append(flags, "--line-number")
		}
	case "files_with_matches":
		flags = append(flags, "--files-with-matches")
	case "count":
		flags = append(flags, "--null", "--count")
	default:
		return nil, errors.New("output_mode must be content, files_with_matches or count")
	}
	if a.IgnoreCase {
		flags = append(flags, "--ignore-case")
	}
	if a.Multiline {
		flags = append(flags, "--multiline", "--multiline-dotall")
	}
	return flags, nil
}

func (a grepArguments) fileFlags() (flags []string) {
	if a.excludes() {
		flags = append(flags, "--glob="+a.Glob)
	}
	if a.Type != "" {
		flags = append(flags, "--type="+a.Type)
	} else if !a.excludes() { // ripgrep would search the files of either type, not of both.
		flags = append(flags, nameFlags(a.Glob)...)
	}
	return flags
}

func (a grepArguments) hasContext() bool {
	return cmp.Or(a.Mode, "content") == "content" && max(a.After, a.Before, a.Around) > 0
}
