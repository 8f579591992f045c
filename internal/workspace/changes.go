package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Left to itself, `git add --all` would lose some changes and invent others. This file readies the
// ledger's index so that it does neither.

const (
	maxNesting = 16
	emptyBlob  = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"

	listIgnored = "git ls-files -z --cached --ignored --exclude-standard"
	// The agent's index is only read as data: its repository's configuration is not used.
	agentsIndex = "GIT_INDEX_FILE=.git/index "
)

// findChanges reports whether the files may differ from the ledger's index.
func (w *Workspace) findChanges(ctx context.Context) (changed bool, err error) {
	changed, err = w.alignIgnored(ctx, "", agentsIndex)
	if err != nil {
		return false, err
	}
	if err := w.refuseSubmoduleEdits(ctx); err != nil {
		return false, err
	}
	// Whatever is in an empty submodule's directory is the agent's.
	var opaque []string
	if len(w.layout.Empty) > 0 {
		listing, err := w.script(ctx,
			`for d; do find "./$d" -maxdepth 0 -type d ! -empty -printf '%p/\0' 2>/dev/null; done; :`,
			w.layout.Empty...)
		if err != nil {
			return false, err
		}
		opaque = names(listing)
	}
	for range maxNesting {
		if err := w.openUp(ctx, opaque); err != nil {
			return false, err
		}
		listing, err := w.git(ctx, nil, "ls-files", "-z", "--modified", "--others", "--exclude-standard")
		// A nested repository is listed as a directory.
		opaque = slices.DeleteFunc(names(listing), func(name string) bool { return !strings.HasSuffix(name, "/") })
		if err != nil || len(opaque) == 0 {
			return changed || len(listing) > 0, err
		}
	}
	return false, fmt.Errorf("repositories are nested more than %d deep", maxNesting)
}

// openUp has git record the files in directories for which it would record only a link.
// It enters a directory that has an indexed file; this one then shows as deleted.
func (w *Workspace) openUp(ctx context.Context, dirs []string) (err error) {
	var entries []byte
	for _, dir := range dirs {
		entries = fmt.Appendf(entries, "100644 %s\t%s.handoff-placeholder\x00", emptyBlob,
			strings.TrimPrefix(dir, "./"))
	}
	if entries != nil {
		_, err = w.git(ctx, entries, "update-index", "--replace", "-z", "--index-info")
	}
	return err
}

// alignIgnored has one index track the same ignored files as another, and reports whether that
// changed it. So `git add -f` and `git rm --cached` count, and a new file that is then ignored drops out.
func (w *Workspace) alignIgnored(ctx context.Context, target, model string) (bool, error) {
	listing, err := w.script(ctx,
		target+listIgnored+`; printf '//'; test -f .git/index && `+model+listIgnored+` || printf '//'`)
	lists := strings.Split(string(listing), "//")
	if err != nil || len(lists) != 2 || lists[0] == lists[1] {
		return false, err // With three parts, the agent has removed or broken its index.
	}
	have := names([]byte(lists[0]))
	want := names([]byte(lists[1]))
	for flags, paths := range map[string][]string{"--force-remove": without(have, want), "--add --remove --replace": without(want, have)} {
		input := []byte(strings.Join(append(paths, ""), "\x00"))
		if _, err := w.runOnCheckpoint(
			ctx, input, "sh", "-c", target+"git update-index -z "+flags+" --stdin",
		); err != nil {
			return false, err
		}
	}
	return true, nil
}

// without returns the items of a that b lacks. Both are sorted, as git lists them.
func without(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(item string) bool {
		_, found := slices.BinarySearch(b, item)
		return found
	})
}

var attributePattern = strings.NewReplacer(`\`, `\\\\`, `"`, `\"`, "\n", `\n`, "*", `\\*`, "?", `\\?`, "[", `\\[`)

// survey looks at a new checkout for what findChanges must know.
func (w *Workspace) survey(ctx context.Context) error {
	const script = `test ! -f .gitmodules || git ls-files -z --stage | sed -zn 's/^160000 [^\t]*\t//p'; printf '//'
		test -z "$(git ls-files -- '*.gitattributes')" || git ls-files -z --modified`
	listing, err := w.script(ctx, script)
	submodules, unconverted, _ := strings.Cut(string(listing), "//")
	w.layout.Empty = names([]byte(submodules))
	if err != nil || unconverted == "" {
		return err
	}
	// Files that were committed before their attributes were set look modified untouched. They keep their bytes.
	var attributes []byte
	for _, name := range names([]byte(unconverted)) {
		attributes = fmt.Appendf(attributes, "\"/%s\" -text -ident\n", attributePattern.Replace(name))
	}
	_, err = w.runOnCheckpoint(ctx, attributes, "sh", "-c",
		`mkdir -p "$GIT_DIR/info" .git/info && tee -a "$GIT_DIR/info/attributes" >>.git/info/attributes`)
	return err
}
