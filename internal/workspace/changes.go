package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// On its own, `git add --all` would miss some changes, such as files in a nested repository, and would record some
// that the agent never made. This file prepares the checkpoint index so that neither happens.

const (
	maxNesting = 16
	emptyBlob  = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"

	listIgnored = "git ls-files -z --cached --ignored --exclude-standard"
	// agentsIndex makes a command use the agent's index. The configuration of the agent's repository is not read.
	agentsIndex = "GIT_INDEX_FILE=.git/index "
)

// findChanges reports whether the files may differ from the checkpoint index.
func (w *Workspace) findChanges(ctx context.Context) (changed bool, err error) {
	changed, err = w.alignIgnored(ctx, "", agentsIndex)
	if err != nil {
		return false, err
	}
	if err := w.refuseSubmoduleEdits(ctx); err != nil {
		return false, err
	}
	// Files in the directory of a submodule that was left empty can only be the agent's, so they are recorded.
	var nested []string
	if len(w.layout.Empty) > 0 {
		listing, err := w.script(ctx,
			`for d; do find "./$d" -maxdepth 0 -type d ! -empty -printf '%p/\0' 2>/dev/null; done; :`,
			w.layout.Empty...)
		if err != nil {
			return false, err
		}
		nested = names(listing)
	}
	for range maxNesting {
		if err := w.trackContents(ctx, nested); err != nil {
			return false, err
		}
		listing, err := w.git(ctx, nil, "ls-files", "-z", "--modified", "--others", "--exclude-standard")
		// A nested repository is listed as a directory.
		nested = slices.DeleteFunc(names(listing), func(name string) bool { return !strings.HasSuffix(name, "/") })
		if err != nil || len(nested) == 0 {
			return changed || len(listing) > 0, err
		}
	}
	return false, fmt.Errorf("repositories are nested more than %d deep", maxNesting)
}

// trackContents makes git record the files in directories that it would otherwise record as submodules. Git descends
// into a directory that has a file in the index, so a placeholder is added, which `git add` then drops.
func (w *Workspace) trackContents(ctx context.Context, dirs []string) error {
	if len(dirs) == 0 {
		return nil
	}
	var entries []byte
	for _, dir := range dirs {
		placeholder := strings.TrimPrefix(dir, "./") + ".handoff-placeholder"
		entries = fmt.Appendf(entries, "100644 %s\t%s\x00", emptyBlob, placeholder)
	}
	_, err := w.git(ctx, entries, "update-index", "--replace", "-z", "--index-info")
	return err
}

// alignIgnored makes the target index track the same ignored files as the model index, and reports whether the target
// changed. Each is given as a command prefix: agentsIndex, or "" for the checkpoint index. This is how the agent's
// `git add -f` and `git rm --cached` reach a snapshot, and how a new file that is later ignored leaves it.
func (w *Workspace) alignIgnored(ctx context.Context, target, model string) (bool, error) {
	// No path contains "//", so it can separate the two lists.
	listing, err := w.script(ctx,
		target+listIgnored+`; printf '//'; test -f .git/index && `+model+listIgnored+` || printf '//'`)
	lists := strings.Split(string(listing), "//")
	if err != nil || len(lists) != 2 || lists[0] == lists[1] {
		return false, err // With three parts, the agent has removed or broken its index.
	}
	have := names([]byte(lists[0]))
	want := names([]byte(lists[1]))
	updates := map[string][]string{
		"--force-remove":           without(have, want),
		"--add --remove --replace": without(want, have),
	}
	for flags, paths := range updates {
		script := target + "git update-index -z " + flags + " --stdin"
		input := []byte(strings.Join(append(paths, ""), "\x00"))
		if _, err := w.runOnCheckpoint(
			ctx, input, "sh", "-c", script,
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

// inspectCheckout finds a new checkout's submodules, and the files that git wrongly reports as modified.
func (w *Workspace) inspectCheckout(ctx context.Context) error {
	const script = `test ! -f .gitmodules || git ls-files -z --stage | sed -zn 's/^160000 [^\t]*\t//p'; printf '//'
		test -z "$(git ls-files -- '*.gitattributes')" || git ls-files -z --modified`
	listing, err := w.script(ctx, script)
	submodules, unconverted, _ := strings.Cut(string(listing), "//")
	w.layout.Empty = names([]byte(submodules))
	if err != nil || unconverted == "" {
		return err
	}
	// A file that was committed before .gitattributes covered it looks modified, though nobody has touched it. Switch
	// off conversion for such files, so that they keep their bytes.
	var attributes []byte
	for _, name := range names([]byte(unconverted)) {
		attributes = fmt.Appendf(attributes, "\"/%s\" -text -ident\n", attributePattern.Replace(name))
	}
	_, err = w.runOnCheckpoint(ctx, attributes, "sh", "-c",
		`mkdir -p "$GIT_DIR/info" .git/info && tee -a "$GIT_DIR/info/attributes" >>.git/info/attributes`)
	return err
}
