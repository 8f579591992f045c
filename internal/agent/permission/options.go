package permission

import "strings"

// splitOptions separates the leading options and their values from the remaining arguments. valued lists
// the options that take a value.
func splitOptions(args []word, valued string) (options, rest []word) {
	i := 0
	for ; i < len(args) && args[i].isFlag(); i++ {
		if args[i].text == "--" {
			return args[:i], args[i+1:]
		}
		if _, attached, takes := optionValue(args[i], valued); takes && !attached {
			i++
		}
	}
	i = min(i, len(args))
	return args[:i], args[i:]
}

// valuesOf returns the values given to any of the flags.
func valuesOf(args []word, flags string) (values []word) {
	for i, arg := range args {
		switch value, attached, takes := optionValue(arg, flags); {
		case attached:
			values = append(values, value)
		case takes && i+1 < len(args):
			values = append(values, args[i+1])
		}
	}
	return values
}

// optionValue reads an argument as getopt does, given the flags that take a value.
func optionValue(arg word, valued string) (value word, attached, takes bool) {
	if strings.HasPrefix(arg.text, "--") {
		takes = hasFlag([]word{arg}, valued)
		_, arg.text, attached = strings.Cut(arg.text, "=")
		return arg, takes && attached, takes
	}
	for i := 1; arg.isFlag() && i < len(arg.text); i++ {
		if listed(valued, "-"+arg.text[i:i+1]) {
			arg.text = arg.text[i+1:]
			return arg, arg.text != "", true
		}
	}
	return word{}, false, false
}

// joinWords joins words with spaces, as eval does with its arguments.
func joinWords(words []word) word {
	var joined word
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.text
		joined.glob = joined.glob || w.glob
	}
	joined.text = strings.Join(texts, " ")
	return joined
}
