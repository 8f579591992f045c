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

// CodeOwners returns the owners of any of the paths, each as "@name" or an email address. As on GitHub, the last
// matching line wins and a bad line is skipped.
func CodeOwners(fsys fs.FS, paths []string) (owners []string) {
	var rules codeowners.Ruleset
	for _, dir := range communityDirs {
		data, err := fs.ReadFile(fsys, path.Join(dir, "CODEOWNERS"))
		if err != nil || len(data) > maxCodeOwnersBytes {
			continue
		}
		for line := range strings.Lines(untrusted.Visible(string(data))) {
			if parsed, err := codeowners.ParseFile(strings.NewReader(line)); err == nil {
				rules = append(rules, parsed...)
			}
		}
		break
	}
	for _, name := range paths {
		rule, err := rules.Match(name)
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

// PullRequestTemplate returns the repository's default template, or "".
func PullRequestTemplate(fsys fs.FS) string {
	for _, dir := range communityDirs {
		entries, _ := fs.ReadDir(fsys, dir)
		for _, entry := range entries {
			name := strings.ToLower(entry.Name())
			if name != "pull_request_template.md" && name != "pull_request_template.txt" {
				continue
			}
			data, err := fs.ReadFile(fsys, path.Join(dir, entry.Name()))
			if err == nil && len(data) <= maxTemplateBytes {
				return strings.TrimSpace(untrusted.Visible(string(data)))
			}
		}
	}
	return ""
}
