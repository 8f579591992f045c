package permission

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// unknownPart is the placeholder for a part of a word that is known only when the command runs. It is
	// NUL, which no command can contain.
	unknownPart = "\x00"
	// maxBraces limits both the braces in one word and the number of words that it may expand to.
	maxBraces = 64
)

// word is an argument as the program will get it, as far as that can be known.
type word struct {
	text string
	// glob means that the word has wildcards that the shell expands.
	glob bool
	// splits means that the word has an unquoted unknown part, which can expand to any number of words.
	splits bool
}

var anyWords = word{text: unknownPart, splits: true}

func (w word) known() bool { return !strings.Contains(w.text, unknownPart) }

// exact reports whether the word's text is exactly what the program will get.
func (w word) exact() bool { return w.known() && !w.glob }

func (w word) String() string { return strings.ReplaceAll(w.text, unknownPart, "…") }

// head returns the word's known prefix, up to the first unknown part or wildcard.
func (w word) head() string {
	stops := unknownPart
	if w.glob {
		stops += "*?[("
	}
	return w.text[:strings.IndexAny(w.text+unknownPart, stops)]
}

// tail is what follows the last unknown part.
func (w word) tail() string { return w.text[strings.LastIndex(w.text, unknownPart)+1:] }

// couldBe reports whether the word might expand to text.
func (w word) couldBe(text string) bool {
	switch {
	case !w.known():
		return w.splits || strings.HasPrefix(text, w.head())
	case w.glob:
		return w.text == text || globCouldMatch(w.text, text)
	}
	return w.text == text
}

func (w word) isFlag() bool { return len(w.text) > 1 && w.text[0] == '-' }

// couldHideFlag reports whether the word may expand to a flag that its text does not show.
func (w word) couldHideFlag() bool {
	head := w.head()
	return !w.exact() && (w.splits || head == "" || head[0] == '-' && !strings.Contains(head, "="))
}

// program returns the name of the program that the word runs, without its directory.
func (w word) program() (name string, known bool) {
	name = w.text[strings.LastIndexByte(w.text, '/')+1:]
	return name, !w.splits && !w.glob && !strings.Contains(name, unknownPart)
}

func globCouldMatch(glob, name string) bool {
	if strings.Contains(glob, "(") || strings.Contains(glob, "[:") {
		return true // path.Match does not understand these forms, so assume a match.
	}
	if strings.HasPrefix(name, ".") && !strings.HasPrefix(glob, ".") {
		return false
	}
	matched, err := path.Match(strings.ReplaceAll(glob, "[!", "[^"), name)
	return matched || err != nil
}

// expandWord applies brace expansion, then evaluates each result.
func expandWord(parsed *syntax.Word, variables map[string]string) []word {
	braces := 0
	for _, part := range parsed.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			braces += strings.Count(lit.Value, "{")
		}
	}
	if braces > maxBraces {
		return []word{anyWords}
	}
	split := *parsed
	if braces > 0 {
		syntax.SplitBraces(&split)
	}
	var words []word
	for pending := [][]syntax.WordPart{split.Parts}; len(pending) > 0; {
		if len(words)+len(pending) > maxBraces {
			return []word{anyWords}
		}
		parts := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		i := slices.IndexFunc(parts, func(part syntax.WordPart) bool {
			list, ok := part.(*syntax.BraceExp)
			return ok && !list.Sequence
		})
		if i >= 0 {
			for _, choice := range slices.Backward(parts[i].(*syntax.BraceExp).Elems) {
				pending = append(pending, slices.Concat(parts[:i], choice.Parts, parts[i+1:]))
			}
		} else if w := evaluate(parts, variables); w.text != "" || braces == 0 {
			words = append(words, w)
		}
	}
	return words
}

// evaluate removes quotes, and expands ~ and the variables that are given.
func evaluate(parts []syntax.WordPart, variables map[string]string) word {
	e := evaluation{variables: variables}
	for i, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok && i == 0 && strings.HasPrefix(lit.Value, "~") {
			part = &syntax.Lit{Value: e.tilde(lit.Value)}
		}
		e.add(part, false)
	}
	text := e.text.String()
	return word{text: text, glob: e.glob || e.bracket && strings.Contains(text, "]"), splits: e.splits}
}

// evaluation is the state of evaluate as it builds one word.
type evaluation struct {
	variables             map[string]string
	text                  strings.Builder
	glob, bracket, splits bool
}

// tilde writes the directory that a literal's leading ~ expands to, and returns the remainder of the literal.
func (e *evaluation) tilde(literal string) string {
	user, _, _ := strings.Cut(literal[1:], "/")
	home := e.variables["HOME"]
	switch {
	case e.variables == nil:
		return literal
	case user == "" && home != "":
		e.text.WriteString(home)
	case user == "" || strings.ContainsAny(user[:1], "+-0123456789"):
		e.text.WriteString(unknownPart)
	default:
		// A guess is enough, since the real home is also outside the working directory.
		e.text.WriteString("/home/" + user)
	}
	return literal[1+len(user):]
}

func (e *evaluation) add(part syntax.WordPart, inQuotes bool) {
	switch part := part.(type) {
	case *syntax.Lit:
		e.literal(part.Value, inQuotes)
	case *syntax.SglQuoted:
		if part.Dollar {
			e.text.WriteString(withoutEscapes(part.Value))
		} else {
			e.text.WriteString(part.Value)
		}
	case *syntax.DblQuoted:
		for _, inner := range part.Parts {
			e.add(inner, true)
		}
	case *syntax.ParamExp:
		if value := e.variables[plainName(part)]; value != "" && (inQuotes || !strings.ContainsAny(value, " \t\n*?[")) {
			e.text.WriteString(value)
			return
		}
		e.unknown(!inQuotes || part.Index != nil || part.Excl || part.Param != nil && part.Param.Value == "@")
	case *syntax.ExtGlob:
		e.text.WriteString("(" + part.Pattern.Value + ")")
		e.glob = true
	case *syntax.BraceExp:
		e.text.WriteString("*")
		e.glob = true
	case *syntax.ProcSubst:
		e.text.WriteString("/dev/fd/63")
	default:
		e.unknown(!inQuotes)
	}
}

func (e *evaluation) unknown(splits bool) {
	e.text.WriteString(unknownPart)
	e.splits = e.splits || splits
}

func (e *evaluation) literal(value string, inQuotes bool) {
	for i := 0; i < len(value); i++ {
		c := value[i]
		switch {
		case c == '\\' && i+1 < len(value) && (!inQuotes || strings.IndexByte("$`\"\\\n", value[i+1]) >= 0):
			i++
			c = value[i]
			if c == '\n' {
				continue
			}
		case !inQuotes:
			e.glob = e.glob || c == '*' || c == '?'
			e.bracket = e.bracket || c == '['
		}
		e.text.WriteByte(c)
	}
}

// plainName returns the variable's name in $NAME or ${NAME}, and "" for any other expansion.
func plainName(p *syntax.ParamExp) string {
	if p.Param == nil || p.Excl || p.Length || p.Index != nil || p.Slice != nil || p.Repl != nil || p.Exp != nil {
		return ""
	}
	return p.Param.Value
}

// withoutEscapes decodes the contents of $'...'. From the first uncommon escape onwards, the text is
// treated as unknown.
func withoutEscapes(value string) string {
	var text strings.Builder
	for {
		before, after, found := strings.Cut(value, `\`)
		text.WriteString(before)
		if !found || after == "" {
			return text.String()
		}
		i := strings.IndexByte(`nt\'"`, after[0])
		if i < 0 {
			return text.String() + unknownPart
		}
		text.WriteByte("\n\t\\'\""[i])
		value = after[1:]
	}
}
