// Package expression evaluates the ${{ }} expressions of GitHub Actions. A value is nil, a bool, a
// float64, a string, a []any, or a map from strings to values.
package expression

import (
	"errors"
	"fmt"
	"strings"
)

// maxText bounds what an expression can build.
const maxText = 1 << 20

var errTooLong = errors.New("the result is longer than 1 MiB")

// Scope is what an expression can see.
type Scope struct {
	// Contexts are github, env, steps and so on, by name in lower case.
	Contexts map[string]any
	// Failed is whether an earlier step failed.
	Failed    bool
	HashFiles func(patterns []string) (string, error)

	onlyParses bool
}

// Expand replaces each ${{ }} in text with its value.
func (s Scope) Expand(text string) (string, error) {
	var expanded strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${{")
		expanded.WriteString(before)
		if !found {
			return expanded.String(), nil
		}
		source, after, closed := cutExpression(rest)
		if !closed {
			return "", fmt.Errorf("the expression ${{%.80s has no closing }}", rest)
		}
		value, _, err := s.evaluate(source)
		if err != nil {
			return "", err
		}
		expanded.WriteString(toText(value))
		if expanded.Len() > maxText {
			return "", errTooLong
		}
		text = after
	}
}

// cutExpression splits text at the first }} that is outside a string literal.
func cutExpression(text string) (source, after string, closed bool) {
	inString := false
	for i := range len(text) {
		if text[i] == '\'' {
			inString = !inString
		} else if !inString && strings.HasPrefix(text[i:], "}}") {
			return text[:i], text[i+2:], true
		}
	}
	return "", "", false
}

// Holds evaluates a step's if condition. After a failed step it is false, unless it calls a status function such as
// always().
func (s Scope) Holds(condition string) (bool, error) {
	condition = strings.TrimSpace(condition)
	if condition == "" {
		return !s.Failed, nil
	}
	if rest, wrapped := strings.CutPrefix(condition, "${{"); wrapped {
		if source, after, closed := cutExpression(rest); closed && after == "" {
			condition = source
		}
	}
	if strings.Contains(condition, "${{") { // Text around an expression makes a string, as on GitHub.
		text, err := s.Expand(condition)
		return text != "" && !s.Failed, err
	}
	value, asksStatus, err := s.evaluate(condition)
	if s.Failed && !asksStatus {
		return false, nil
	}
	return truthy(value), err
}

// Check returns the first mistake in a condition or in some texts. It evaluates nothing.
func (s Scope) Check(condition string, texts []string) error {
	s.onlyParses = true
	_, err := s.Holds(condition)
	for i := 0; err == nil && i < len(texts); i++ {
		_, err = s.Expand(texts[i])
	}
	return err
}

func (s Scope) evaluate(source string) (value any, asksStatus bool, err error) {
	p := &parser{scope: s, rest: source}
	compiled := p.parse()
	if p.err == nil && !s.onlyParses {
		value = compiled()
	}
	if p.err != nil {
		return nil, p.asksStatus, fmt.Errorf("in the expression %.200q: %w", strings.TrimSpace(source), p.err)
	}
	return value, p.asksStatus, nil
}
