package permission

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

const maxPathBytes = 4096

// access is a read or a write of one path.
type access struct {
	kind string
	// name is as the call wrote it. path is absolute, and its ".." may follow a link.
	name, path string
	// certain is false for a mere argument of a command, which only rules that name the path bind.
	certain bool
	glob    bool
	// tree reaches all that is below the path.
	tree bool
	// floating is a relative path whose directory is not known. It stands in for path.
	floating string
	// mention is text that may not be a path at all, so it is never out of reach.
	mention bool
	note    string
}

// links maps paths to where they lead.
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

// resolve asks once about the paths whose verdict a link could change, and about what they are compared with.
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
	paths = append(paths, p.reach()...)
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

func (p *Policy) pathNeed(a access, resolved links) need {
	target := resolved.follow(a.path)
	n := need{
		kind:    a.kind,
		note:    a.note,
		free:    a.kind == Read || !a.certain || p.AllowAllTools,
		suggest: allowToolFlag(Write),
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
	// Git runs commands that its own files name, so writing those is more than a write.
	gitFile := a.kind == Write && inGitDirectory(strings.TrimPrefix(target, resolved.follow(p.absolute("."))))
	n.admittedBy = func(rule Pattern) bool {
		if rule.kind != a.kind || gitFile && !inGitDirectory(rule.path) {
			return false
		}
		return rule.path == "" || a.floating == "" && !a.glob && within(resolved.follow(p.absolute(rule.path)), target)
	}
	if gitFile && !n.free {
		n.note = "Git's own files can make it run commands, so a rule must name them."
		n.suggest = allowToolFlag("write(.git)")
	}
	inReach := func(dir string) bool { return within(resolved.follow(dir), target) }
	if !p.AllowAllPaths && !a.mention && a.floating == "" && !slices.ContainsFunc(p.reach(), inReach) {
		n.outside = true
		n.suggest = flagWith("--add-dir", directoryToAdd(target))
		n.action = "using " + quoted(a.name)
		if target != a.name {
			n.action += ", which is " + quoted(target)
		}
	}
	return n
}

// directoryToAdd guesses, without suggesting the whole file system for /etc.
func directoryToAdd(path string) string {
	if parent := filepath.Dir(path); parent != "/" {
		return parent
	}
	return path
}

// touches reports whether an access to path gets at guarded, or at something below it.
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

func (a access) couldFloatTo(guarded string) bool {
	for dir := guarded; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if a.touches(filepath.Join(dir, a.floating), guarded) {
			return true
		}
	}
	return false
}

// HiddenFromSearch returns the absolute paths whose reading is denied or asked for. Searches must skip them.
func (p *Policy) HiddenFromSearch() []string {
	var hidden []string
	for _, rule := range slices.Concat(p.Deny, p.Ask) {
		if rule.kind != Read {
			continue
		}
		paths := p.reach()
		if rule.path != "" {
			paths = []string{p.absolute(rule.path)}
		}
		for _, path := range paths {
			n := p.pathNeed(access{kind: Read, path: path, certain: true, mention: true}, nil)
			if p.judge(n).Verdict != Allowed && !slices.Contains(hidden, path) {
				hidden = append(hidden, path)
			}
		}
	}
	return hidden
}

func (p *Policy) reach() []string {
	dirs := []string{p.absolute(".")}
	for _, dir := range p.Dirs {
		dirs = append(dirs, p.absolute(dir))
	}
	return dirs
}

// absolute reads a path of the policy's own.
func (p *Policy) absolute(path string) string {
	if p.Home != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		path = p.Home + path[1:]
	}
	return filepath.Clean(under(p.Root, path))
}

// under joins without cleaning, since ".." after a link does not undo it.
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
