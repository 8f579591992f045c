package repoconfig

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
)

// maxGlobAlternatives limits how many patterns a glob's braces may expand to, since matching tries each of them.
const maxGlobAlternatives = 1024

func (c *Config) loadInstructions(r *reader, opts Options) {
	c.addInstructions(r, ".github/copilot-instructions.md")
	for _, dir := range opts.folders() {
		c.addInstructions(r, folderInstructions(dir, opts.Local)...)
	}
	if !opts.Local && !r.has("AGENTS.md") {
		alternatives := []string{"CLAUDE.md", "GEMINI.md"}
		if i := slices.IndexFunc(alternatives, r.has); i >= 0 {
			c.addInstructions(r, alternatives[i])
		}
	}
	instructionFiles := search{wanted: hasSuffix(".instructions.md"), subfolders: true}
	for _, file := range r.findOrReport(".github/instructions", instructionFiles) {
		in, applies := parseInstruction(r.document(file))
		switch {
		case !applies:
		case in.notForAuthors:
			c.forReviews = append(c.forReviews, in)
		default:
			c.addByScope(in)
		}
	}
	c.forReviews = append(c.forReviews, r.instructions([]string{"REVIEW.md"}, c.Instructions)...)
	c.nested = &nestedInstructions{
		reader:   reader{fsys: r.fsys},
		local:    opts.Local,
		byFolder: map[string][]Instruction{},
	}
}

func (c *Config) addByScope(in Instruction) {
	if len(in.ApplyTo) == 0 || containsFold(in.ApplyTo, "**", "**/*") {
		c.Instructions = append(c.Instructions, in)
	} else {
		c.Scoped = append(c.Scoped, in)
	}
}

// ForReviews returns a copy with the instructions for reviewing a change, in place of those for making one.
func (c *Config) ForReviews() *Config {
	review := *c
	review.Instructions = nil
	review.Scoped = nil
	for _, in := range slices.Concat(c.Instructions, c.Scoped, c.forReviews) {
		if !in.notForReviews {
			review.addByScope(in)
		}
	}
	return &review
}

func (c *Config) addInstructions(r *reader, files ...string) {
	c.Instructions = append(c.Instructions, r.instructions(files, c.Instructions)...)
}

func folderInstructions(dir string, local bool) []string {
	files := []string{"AGENTS.md"}
	if local {
		files = append(files, "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md")
	}
	for i, name := range files {
		files[i] = path.Join(dir, name)
	}
	return files
}

// instructions reads those of the files that exist. It skips a file whose path or text is already in known.
func (r *reader) instructions(files []string, known []Instruction) []Instruction {
	all := slices.Clone(known)
	for _, file := range files {
		if !r.has(file) {
			continue
		}
		text := r.withIncludes(file, all)
		if text != "" &&
			!slices.ContainsFunc(all, func(in Instruction) bool { return in.File == file || in.Text == text }) {
			all = append(all, Instruction{File: file, Text: text})
		}
	}
	return all[len(known):]
}

func parseInstruction(d *document) (in Instruction, applies bool) {
	in = Instruction{File: d.file, Text: strings.TrimSpace(d.body)}
	excluded := d.list("excludeAgent")
	in.notForAuthors = containsFold(excluded, "cloud-agent", "coding-agent")
	in.notForReviews = containsFold(excluded, "code-review")
	if in.notForAuthors && in.notForReviews {
		return in, false
	}
	line := d.line("applyTo")
	in.applyToLine = line
	for _, glob := range d.list("applyTo") {
		glob = strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/")
		if strings.HasSuffix(glob, "/") {
			glob += "**"
		}
		switch {
		case globAlternatives(glob) > maxGlobAlternatives:
			d.fail(line, quoted(glob)+" has too many alternatives", "Use fewer braces.")
		case !doublestar.ValidatePattern(glob):
			d.fail(line, quoted(glob)+" is not a valid glob", "Close its brackets and braces.")
		case strings.Contains(glob, "${"):
			d.warn(line, quoted(glob)+" holds an editor's variable, which has no value here",
				`Use a glob such as "src/**".`)
		}
		in.ApplyTo = append(in.ApplyTo, glob)
	}
	for key := range d.values {
		if !d.has("applyTo") && withinEdits(1, letters(key), "applyto") {
			d.fail(d.line(key), "the key "+quoted(key)+" looks like applyTo", `Name it "applyTo".`)
		}
	}
	if in.Text == "" && !d.failed() {
		d.warn(1, "holds no instructions", "Write them below the frontmatter.")
	}
	return in, !d.failed() && in.Text != ""
}

func (in Instruction) appliesTo(file string) bool {
	return slices.ContainsFunc(in.ApplyTo, func(glob string) bool { return doublestar.MatchUnvalidated(glob, file) })
}

// globAlternatives returns an upper bound on the number of patterns that a glob's braces expand to. It stops counting
// just above maxGlobAlternatives.
func globAlternatives(glob string) int {
	count := 1
	for _, group := range strings.Split(glob, "}") {
		count = min(count*(1+strings.Count(group, ",")), maxGlobAlternatives+1)
	}
	return count
}

// nestedInstructions reads a folder's instruction files the first time that they are needed, so that Load need not walk
// the whole tree.
type nestedInstructions struct {
	reader   reader
	local    bool
	mu       sync.Mutex
	byFolder map[string][]Instruction
}

func (n *nestedInstructions) in(dir string, known []Instruction) []Instruction {
	n.mu.Lock()
	defer n.mu.Unlock()
	found, cached := n.byFolder[dir]
	if !cached {
		// Discard the diagnostics. Appending to Config.Diagnostics would race with its readers.
		n.reader.diagnostics = new([]Diagnostic)
		found = n.reader.instructions(folderInstructions(dir, n.local), known)
		n.byFolder[dir] = found
	}
	return found
}

// WithoutOnDemandInstructions returns a copy for which InstructionsFor finds nothing.
func (c *Config) WithoutOnDemandInstructions() *Config {
	without := *c
	without.Scoped = nil
	without.nested = nil
	return &without
}

// InstructionsFor returns the instructions that apply to a file in addition to c.Instructions: those whose applyTo
// matches, then each AGENTS.md in a folder above the file, the nearest last. The path is relative to the root.
func (c *Config) InstructionsFor(file string) []Instruction {
	file = path.Clean(file)
	if path.IsAbs(file) || strings.HasPrefix(file+"/", "../") {
		return nil
	}
	var found []Instruction
	for _, in := range c.Scoped {
		if in.appliesTo(file) {
			found = append(found, in)
		}
	}
	if c.nested != nil {
		for _, dir := range foldersDownTo(path.Dir(file))[1:] {
			found = append(found, c.nested.in(dir, c.Instructions)...)
		}
	}
	return found
}
