package permission

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent/tool"
)

const maxPathBytes = 4096

// access is a read or a write of one path.
type access struct {
	kind string
	// name is the path as the call wrote it. path is absolute but not cleaned, because a ".." in it may
	// come after a symlink.
	name, path string
	// certain means that the access surely happens. It is false for a command's ordinary argument, to which only rules
	// that name the path apply.
	certain bool
	glob    bool
	// tree means that the access includes everything below the path.
	tree bool
	// floating is set instead of path for a relative path whose directory is unknown.
	floating string
	// maybeText marks an argument that may not be a path at all. It is never refused for being outside the
	// allowed directories.
	maybeText bool
	note      string
}

// links maps paths to their targets after following symlinks.
type links map[string]string

func (l links) follow(path string) string {
	if resolved, ok := l[path]; ok {
		return resolved
	}
	return filepath.Clean(path)
}

func (p *Policy) pathNeeds(ctx context.Context, accesses []access) ([]need, error) {
	resolved, err := p.resolve(ctx, accesses)
	if err != nil {
		return nil, err
	}
	needs := make([]need, len(accesses))
	for i, a := range accesses {
		needs[i] = p.pathNeed(a, resolved)
	}
	return needs, nil
}

// resolve follows symlinks, with one call of p.Resolve. It resolves the accessed paths whose verdict a symlink could
// change, and the directories and rules' paths that they are compared with.
func (p *Policy) resolve(ctx context.Context, accesses []access) (links, error) {
	rules := slices.Concat(p.Deny, p.Ask, p.Allow)
	var paths []string
	for _, a := range accesses {
		named := func(rule Pattern) bool { return rule.kind == a.kind && rule.path != "" }
		if a.floating == "" &&
			(!p.AllowAllPaths || a.kind == Write && !p.AllowAllTools || slices.ContainsFunc(rules, named)) {
			paths = append(paths, a.path)
		}
	}
	if len(paths) == 0 {
		return nil, nil
	}
	paths = append(paths, p.allowedDirs()...)
	for _, rule := range rules {
		if rule.path != "" {
			paths = append(paths, p.absolute(rule.path))
		}
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	resolve := p.Resolve
	if resolve == nil {
		resolve = ResolveLocally
	}
	answers, err := resolve(ctx, paths)
	if err != nil {
		return nil, fmt.Errorf("resolving paths: %w", err)
	}
	if len(answers) != len(paths) {
		return nil, fmt.Errorf("resolving paths: got %d answers for %d paths", len(answers), len(paths))
	}
	resolved := links{}
	for i, path := range paths {
		resolved[path] = filepath.Clean(answers[i])
	}
	return resolved, nil
}

// pathNeed returns the need for one access to a path.
func (p *Policy) pathNeed(a access, resolved links) need {
	target := resolved.follow(a.path)
	n := need{
		kind:        a.kind,
		note:        a.note,
		preapproved: a.kind == Read || !a.certain || p.AllowAllTools,
		suggest:     allowToolFlag(Write),
	}
	switch {
	case a.kind == Write && a.certain:
		n.action = "writing " + quoted(a.name)
	case a.kind == Write:
		n.action = "a command that could change " + quoted(a.name)
	default:
		n.action = "reading " + quoted(a.name)
	}
	n.restrictedBy = func(rule Pattern) bool {
		if rule.kind != a.kind || rule.path == "" {
			return a.certain && rule.coversAll(a.kind)
		}
		guarded := p.absolute(rule.path)
		if a.floating != "" {
			return a.couldFloatTo(guarded)
		}
		return a.touches(filepath.Clean(a.path), guarded) || a.touches(target, resolved.follow(guarded))
	}
	// Git's own files can make git run commands, so a general write rule does not cover them.
	root := resolved.follow(p.absolute("."))
	inDotGit := a.kind == Write && inGitDirectory(strings.TrimPrefix(target, root))
	otherGitFile := !inDotGit && !n.preapproved && p.Resolve == nil && tool.IsGitFile(root, target)
	n.admittedBy = func(rule Pattern) bool {
		if rule.kind != a.kind || inDotGit && !inGitDirectory(rule.path) {
			return false
		}
		if otherGitFile {
			return rule.path != "" && resolved.follow(p.absolute(rule.path)) == target
		}
		return rule.path == "" || a.floating == "" && !a.glob && within(resolved.follow(p.absolute(rule.path)), target)
	}
	const gitFilesNote = "Git's own files can make it run commands, so a rule must name them."
	if otherGitFile {
		n.note = gitFilesNote
		n.suggest = allowToolFlag("write(" + target + ")")
	}
	if inDotGit && !n.preapproved {
		n.note = gitFilesNote
		n.suggest = allowToolFlag("write(.git)")
	}
	contains := func(dir string) bool { return within(resolved.follow(dir), target) }
	if !p.AllowAllPaths && !a.maybeText && a.floating == "" && !slices.ContainsFunc(p.allowedDirs(), contains) {
		n.outside = true
		n.suggest = flagWith("--add-dir", directoryToAdd(target))
		n.action = "using " + quoted(a.name)
		if target != a.name {
			n.action += ", which is " + quoted(target)
		}
	}
	return n
}

// directoryToAdd returns the directory to suggest for --add-dir: the path's parent, unless that is the
// whole file system.
func directoryToAdd(path string) string {
	if parent := filepath.Dir(path); parent != "/" {
		return parent
	}
	return path
}

// touches reports whether an access to path includes guarded or anything below guarded.
func (a access) touches(path, guarded string) bool {
	names := segments(path)
	guardedNames := segments(guarded)
	for i, want := range guardedNames {
		if i == len(names) {
			return a.tree
		}
		if names[i] != want && (!a.glob || !globCouldMatch(names[i], want)) {
			return false
		}
	}
	return true
}

// couldFloatTo reports whether a relative path could touch guarded from any of guarded's parent directories.
func (a access) couldFloatTo(guarded string) bool {
	for dir := guarded; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if a.touches(filepath.Join(dir, a.floating), guarded) {
			return true
		}
	}
	return false
}

// HiddenFromSearch returns the absolute paths that a deny or ask rule keeps from being read. Searches must skip them.
func (p *Policy) HiddenFromSearch() []string {
	var hidden []string
	for _, rule := range slices.Concat(p.Deny, p.Ask) {
		if rule.kind != Read {
			continue
		}
		paths := p.allowedDirs()
		if rule.path != "" {
			paths = []string{p.absolute(rule.path)}
		}
		for _, path := range paths {
			n := p.pathNeed(access{kind: Read, path: path, certain: true, maybeText: true}, nil)
			if p.judge(n).Verdict != Allowed && !slices.Contains(hidden, path) {
				hidden = append(hidden, path)
			}
		}
	}
	return hidden
}

func (p *Policy) allowedDirs() []string {
	dirs := []string{p.absolute(".")}
	for _, dir := range p.Dirs {
		dirs = append(dirs, p.absolute(dir))
	}
	return dirs
}

// absolute makes a path from the policy's rules or directories absolute, and expands a leading ~.
func (p *Policy) absolute(path string) string {
	if p.Home != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		path = p.Home + path[1:]
	}
	return filepath.Clean(under(p.Root, path))
}

// under joins dir and path without cleaning, because "link/.." is not the same as "." when link is a symlink.
func under(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

func within(dir, path string) bool {
	return dir == "/" || path == dir || strings.HasPrefix(path, dir+"/")
}

func segments(path string) []string {
	return strings.FieldsFunc(path, func(c rune) bool { return c == '/' })
}

func inGitDirectory(path string) bool {
	return slices.ContainsFunc(segments(path), func(name string) bool { return strings.EqualFold(name, ".git") })
}
