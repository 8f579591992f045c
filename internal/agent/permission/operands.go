package permission

import (
	"path/filepath"
	"strings"
)

// operands records the paths and URLs among a call's arguments. It reports whether the program may show the contents of
// files whose paths are unknown.
func (s *scan) operands(p program, c call) (unknownFiles bool) {
	changes := p.changesOperands(c)
	usePath := func(w word) {
		unknownFiles = unknownFiles || !p.namesOnly && !w.exact()
		s.operand(p, w, c.dirs, changes)
	}
	text := p.textOperands
	paths := 0
	flagsEnded := false
	for args := c.args[1:]; len(args) > 0 && !s.exhausted(); {
		arg := args[0]
		args = args[1:]
		switch {
		case text > allText/2: // No argument of this program is a path.
		case arg.text == "--" && !flagsEnded:
			flagsEnded = true
		case arg.isFlag() && !flagsEnded:
			flag, value, attached := p.splitFlag(arg)
			if !attached && p.takesValue(flag) && len(args) > 0 {
				value = args[0]
				args = args[1:]
			}
			unknownFiles = unknownFiles || !p.namesOnly && (value.splits || value.glob && !attached)
			s.flagValue(p, flag, value, c.dirs, usePath)
		case text > 0:
			text--
			// It may expand to several words, and the extra words would be paths.
			unknownFiles = unknownFiles || arg.splits || arg.glob
		case p.downloads:
			s.download(arg, c.dirs)
		default:
			paths++
			usePath(arg)
		}
	}
	if p.tree && !changes && paths == 0 && !c.piped {
		usePath(word{text: "."})
	}
	return unknownFiles
}

// splitFlag splits an argument into a flag and its value. It handles --flag=value, and combined short flags such as
// -sofile, where the first letter that takes a value ends the flags.
func (p program) splitFlag(arg word) (flag, value word, attached bool) {
	name, text, attached := strings.Cut(arg.text, "=")
	if strings.HasPrefix(name, "--") || p.takesValue(word{text: name}) {
		for output := range strings.FieldsSeq(p.outputs) {
			if givesFlag(arg, output) {
				name = output
			}
		}
		return word{text: name}, word{text: text, glob: arg.glob, splits: arg.splits}, attached
	}
	const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	letters := len(arg.text) - len(strings.TrimLeft(arg.text[1:], alphanumeric))
	for i := 1; i < min(letters, 32); i++ {
		if flag := (word{text: "-" + arg.text[i:i+1]}); p.takesValue(flag) {
			return flag, word{text: arg.text[i+1:], splits: arg.splits}, i+1 < len(arg.text)
		}
	}
	if !attached && letters < len(arg.text) {
		text = arg.text[2:] // As in -I/usr/include.
	}
	return word{text: name}, word{text: text, splits: arg.splits}, true
}

func (s *scan) flagValue(p program, flag, value word, dirs []string, usePath func(word)) {
	switch {
	case value.text == "" || listed(p.textFlags, flag.text):
	case listed(p.codeFlags, flag.text):
		s.findURLs(value)
	case listed(p.outputs, flag.text):
		s.output(value, dirs)
	case p.downloads && listed(p.fileFlags, flag.text):
		if _, file, found := strings.Cut(value.text, "@"); found {
			value.text = file
		}
		s.use(value, dirs, access{kind: Read, maybeText: !looksLikePath(value.text)})
	default:
		usePath(value)
	}
}

// output records that a command writes a file, unless the file is "-", which stands for standard output.
func (s *scan) output(file word, dirs []string) {
	if file.text != "-" {
		s.use(file, dirs, access{kind: Write, certain: true})
		s.requireNamed(file)
	}
}

func (s *scan) operand(p program, w word, dirs []string, changes bool) {
	if !p.files {
		s.findURLs(w)
	}
	use := func(w word, maybeText bool) {
		a := access{
			kind:      Read,
			certain:   p.files && !changes && !maybeText,
			tree:      p.tree && !changes,
			maybeText: maybeText,
		}
		if a.tree {
			a.note = "Name narrower paths, or use the grep tool, which skips what may not be read."
		}
		s.use(w, dirs, a)
		if changes {
			s.use(w, dirs, access{kind: Write, tree: p.tree, maybeText: maybeText})
		}
	}
	use(w, !p.files && !p.readOnly && !looksLikePath(w.text))
	// A path may follow a prefix, as in if=FILE, @FILE and HEAD:FILE.
	if i := strings.IndexAny(w.text, "=@:"); i >= 0 && !p.files && !strings.Contains(w.text, "://") {
		rest := word{text: w.text[i+1:], glob: w.glob}
		use(rest, w.text[i] == ':' || !looksLikePath(rest.text))
	}
}

// looksLikePath guesses whether an unknown program's argument is a path rather than a regular expression, a
// script or a sentence.
func looksLikePath(text string) bool {
	return !strings.ContainsAny(text, "^$|\\(){};\n") && !strings.Contains(text, ".*") &&
		!strings.Contains(text, "://") &&
		(!strings.HasPrefix(text, "/") || !strings.Contains(text, " "))
}

// use records an access to the path that a word names, once for each directory that the shell may be in.
func (s *scan) use(w word, dirs []string, a access) {
	if w.text == "" || isStream(w) || len(w.text) > maxPathBytes && !a.certain || s.exhausted() {
		return
	}
	a.name = w.String()
	a.glob = !w.exact()
	path := strings.ReplaceAll(w.text, unknownPart, "*")
	if strings.HasPrefix(w.text, unknownPart) {
		// For "$dir/name" only the end of the path is known. For "$file" nothing is, so only a bare read or
		// write rule applies.
		a.floating = unknownPart
		if _, end, found := strings.Cut(w.tail(), "/"); found && end != "" {
			a.floating = end
		}
		s.accesses = append(s.accesses, a)
		return
	}
	if filepath.IsAbs(path) {
		dirs = dirs[:1]
	} else if s.dirUnknown {
		floating := a
		floating.floating = path
		s.accesses = append(s.accesses, floating)
	}
	if len(dirs) > 1 && a.note == "" {
		a.note = "A `cd` before it may or may not have happened; join the commands with `&&`."
	}
	for _, dir := range dirs {
		a.path = under(dir, path)
		s.accesses = append(s.accesses, a)
		s.bytes += len(a.path) / 8
	}
}

func isStream(w word) bool {
	descriptor, isDescriptor := strings.CutPrefix(w.text, "/dev/fd/")
	return isDescriptor && strings.Trim(descriptor, "0123456789") == "" ||
		listed("/dev/null /dev/stdin /dev/stdout /dev/stderr /dev/zero /dev/random /dev/urandom", w.text)
}
