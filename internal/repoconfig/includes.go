package repoconfig

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

const (
	maxIncludeDepth   = 5
	maxIncludeLookups = 200
)

// includePattern matches an @path. It also matches inline code, so that an @ inside backticks is skipped.
var includePattern = lazyregexp.New("`[^`]*`|(?:^|[ \t])@[\\pL\\pN_./~-]*[\\pL\\pN_]")

// includer expands the @path includes of one instructions file, within limits on their depth, size and number.
type includer struct {
	*reader
	seen          map[string]bool
	size, lookups int
}

// withIncludes reads a file and replaces each @path with the text of that file. A file that has been read already is
// not included again.
func (r *reader) withIncludes(file string, known []Instruction) string {
	if path.Base(file) == "GEMINI.md" {
		return strings.TrimSpace(r.markdown(file, r.report(file)))
	}
	in := includer{reader: r, seen: map[string]bool{}}
	for _, instruction := range known {
		in.seen[instruction.File] = true
	}
	return in.expand(file, 0)
}

func (in *includer) expand(file string, depth int) string {
	in.seen[file] = true
	rep := in.report(file)
	text := in.markdown(file, rep)
	in.size += len(text)
	lines := strings.Split(text, "\n")
	for i, isCode := range inFence(lines) {
		if isCode || !strings.Contains(lines[i], "@") {
			continue
		}
		lines[i] = includePattern.ReplaceAllStringFunc(lines[i], func(match string) string {
			if match[0] == '`' {
				return match
			}
			space, written, _ := strings.Cut(match, "@")
			target, p := in.resolve(file, written, depth)
			if p != nil {
				rep.warn(i+1, quoted("@"+written)+" is not included: "+p.message, p.fix)
			}
			if target == "" {
				return match
			}
			return space + in.expand(target, depth+1)
		})
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// resolve returns the file that an @path refers to. It returns neither a file nor a problem if the text seems to
// mention a person or a package instead.
func (in *includer) resolve(from, written string, depth int) (string, *problem) {
	in.lookups++
	if in.lookups > maxIncludeLookups {
		if in.lookups > maxIncludeLookups+1 {
			return "", nil
		}
		return "", &problem{
			message: fmt.Sprintf("only the first %d are looked up", maxIncludeLookups),
			fix:     "Put names that are not files in backticks.",
		}
	}
	target := path.Join(path.Dir(from), written)
	outside := &problem{
		message: "it is outside the repository's files",
		fix:     "Use a relative path to a file in the repository.",
	}
	if written[0] == '/' || written[0] == '~' || !fs.ValidPath(target) ||
		containsFold(strings.Split(target, "/"), ".git") {
		return "", outside
	}
	info, err := fs.Stat(in.fsys, target)
	switch {
	case absent(err) && path.Ext(target) == ".md":
		return "", &problem{message: target + " does not exist", fix: "Give the path from this file's folder."}
	case absent(err), in.seen[target]:
		return "", nil
	case err != nil:
		return "", unreadable(err)
	case !info.Mode().IsRegular():
		return "", nil
	case depth >= maxIncludeDepth || int64(in.size)+info.Size() > maxFileSize:
		return "", &problem{
			message: fmt.Sprintf("includes stop at %d levels and %d KiB", maxIncludeDepth, maxFileSize>>10),
			fix:     "Include less.",
		}
	}
	return target, nil
}
