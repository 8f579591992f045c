package scan

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// ruleSet is gitleaks' default configuration.
type ruleSet struct {
	Allowlist allowlist
	Rules     []rule
}

// defaultRules parses the rules on first use. They are part of the binary, and a test compiles every one.
var defaultRules = sync.OnceValue(func() (rules ruleSet) {
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &rules); err != nil {
		panic(err)
	}
	return rules
})

// rule describes one kind of credential. A rule with no Regex goes by the file's path alone.
type rule struct {
	ID          string
	Regex, Path pattern
	// Keywords are in lower case. Regex is tried only on a text that has one of them.
	Keywords    []string
	SecretGroup int
	// Entropy is what a value must exceed, in bits for each character.
	Entropy    float64
	Allowlists []allowlist
}

// pattern is a regular expression that is compiled on first use. Most rules never see one of their keywords.
type pattern struct {
	source   string
	compiled func() *regexp.Regexp
}

func (p *pattern) UnmarshalText(text []byte) error {
	source := string(text)
	p.source = source
	p.compiled = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
	return nil
}

func anyMatches(patterns []pattern, text string) bool {
	return slices.ContainsFunc(patterns, func(p pattern) bool { return p.compiled().MatchString(text) })
}

// allowlist describes matches that are not credentials.
type allowlist struct {
	// Condition is "AND" if both the path and the text must be allowed. Otherwise either is enough.
	Condition string
	// RegexTarget is what Regexes are tried on: "match", "line", or by default the value.
	RegexTarget    string
	Paths, Regexes []pattern
	Stopwords      []string
}

// candidate is a rule's match, before the allowlists have seen it.
type candidate struct{ path, line, match, value string }

func (a allowlist) allows(c candidate) bool {
	target := c.value
	switch a.RegexTarget {
	case "match":
		target = c.match
	case "line":
		target = c.line
	}
	lower := strings.ToLower(c.value)
	byText := anyMatches(a.Regexes, target) ||
		slices.ContainsFunc(a.Stopwords, func(word string) bool { return strings.Contains(lower, word) })
	if a.Condition == "AND" {
		return byText && anyMatches(a.Paths, c.path)
	}
	return byText || anyMatches(a.Paths, c.path)
}
