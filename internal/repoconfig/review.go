package repoconfig

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hmarr/codeowners"

	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxCodeOwnersBytes = 3 << 20
	maxTemplateBytes   = 16 << 10
)

// communityDirs are the folders in which GitHub looks for CODEOWNERS and templates, in order.
var communityDirs = []string{".github", ".", "docs"}

// spellOut replaces the characters that the codeowners package refuses in a pattern, although they are common in the
// paths of web routes. GitHub has no character ranges, so a bracket stands for itself.
var spellOut = strings.NewReplacer(
	`\[`, "_lbracket_", "[", "_lbracket_", `\]`, "_rbracket_", "]", "_rbracket_", `\$`, "_dollar_", "$", "_dollar_",
)

// CodeOwners returns the owners of any of the paths, each as "@name" or an email address. As on GitHub, the last
// matching line wins and a bad line is skipped.
func CodeOwners(fsys fs.FS, paths []string) (owners []string) {
	rules := (&reader{fsys: fsys, diagnostics: new([]Diagnostic)}).codeOwners()
	for _, name := range paths {
		rule, err := rules.Match(spellOut.Replace(name))
		if err != nil || rule == nil {
			continue
		}
		for _, owner := range rule.Owners {
			if !slices.Contains(owners, owner.String()) {
				owners = append(owners, owner.String())
			}
		}
	}
	return owners
}

func (r *reader) codeOwners() (rules codeowners.Ruleset) {
	for _, dir := range communityDirs {
		file := path.Join(dir, "CODEOWNERS")
		if !r.has(file) {
			continue
		}
		for i, line := range strings.Split(r.optionalText(file, maxCodeOwnersBytes), "\n") {
			parsed, err := codeowners.ParseFile(strings.NewReader(spellOut.Replace(line)))
			if err != nil {
				r.report(file).warn(i+1, "this line is not valid, and is skipped",
					"Write a pattern, then owners such as @name, @org/team or an email address.")
			}
			rules = append(rules, parsed...)
		}
		break
	}
	return rules
}

// PullRequestTemplate returns the repository's default template, or "".
func PullRequestTemplate(fsys fs.FS) string {
	return (&reader{fsys: fsys, diagnostics: new([]Diagnostic)}).pullRequestTemplate()
}

func (r *reader) pullRequestTemplate() string {
	for _, dir := range communityDirs {
		entries, _ := r.list(dir)
		for _, entry := range entries {
			name := strings.ToLower(entry.Name())
			if name == "pull_request_template.md" || name == "pull_request_template.txt" {
				return strings.TrimSpace(r.optionalText(path.Join(dir, entry.Name()), maxTemplateBytes))
			}
		}
	}
	return ""
}

// optionalText is like markdown, for a file that no agent depends on. Its problems are only warnings.
func (r *reader) optionalText(name string, limit int) string {
	text, p := r.textUpTo(name, limit)
	if p == nil {
		p = invalidUTF8(text)
	}
	if p != nil {
		r.report(name).add(Warning, *p)
	}
	return untrusted.Visible(text)
}
