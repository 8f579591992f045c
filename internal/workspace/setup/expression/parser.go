package expression

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
)

// maxTokens limits an expression's length, and therefore the parser's recursion.
const maxTokens = 2000

// operators go from the loosest binding to the tightest.
var operators = [][]string{{"||"}, {"&&"}, {"==", "!="}, {"<", "<=", ">", ">="}}

// thunk is evaluated only if its value is needed, so that && and || can skip an operand.
type thunk func() any

func constant(value any) thunk { return func() any { return value } }

// parser compiles an expression into thunks. It keeps the first error, whether from parsing or from evaluating.
type parser struct {
	scope       Scope
	token, rest string // The token is empty at the end, and after an error.
	tokens      int
	asksStatus  bool
	err         error
}

func (p *parser) fail(format string, args ...any) thunk {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
	p.token = ""
	p.rest = ""
	return constant(nil)
}

// advance returns the current token, and reads the next.
func (p *parser) advance() string {
	current := p.token
	rest := strings.TrimSpace(p.rest)
	length := tokenLength(rest)
	p.token = rest[:length]
	p.rest = rest[length:]
	p.tokens++
	if p.tokens > maxTokens {
		p.fail("it is too long")
	}
	return current
}

func tokenLength(text string) int {
	span := func(punctuation string) int {
		return strings.IndexFunc(text+" ", func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(punctuation, r)
		})
	}
	switch {
	case text == "":
		return 0
	case text[0] == '\'':
		for i := 1; i < len(text); i++ {
			if strings.HasPrefix(text[i:], "''") {
				i++
			} else if text[i] == '\'' {
				return i + 1
			}
		}
		return 1
	case startsNumber(text):
		return span("_-+.")
	case len(text) > 1 && slices.Contains([]string{"||", "&&", "==", "!=", "<=", ">="}, text[:2]):
		return 2
	}
	return max(span("_-"), 1)
}

func startsNumber(token string) bool { return strings.IndexAny(token, "-0123456789") == 0 }

func isName(token string) bool {
	return strings.IndexFunc(token, func(r rune) bool { return r == '_' || unicode.IsLetter(r) }) == 0
}

func (p *parser) accept(token string) bool {
	return p.token == token && p.advance() == token
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.fail("%s is missing", token)
	}
}

func (p *parser) parse() thunk {
	p.advance()
	whole := p.binary(0)
	if p.token != "" {
		return p.fail("%q is unexpected", p.token)
	}
	return whole
}

func (p *parser) binary(level int) thunk {
	if level == len(operators) {
		return p.unary()
	}
	left := p.binary(level + 1)
	for slices.Contains(operators[level], p.token) {
		operator := p.advance()
		left = combine(operator, left, p.binary(level+1))
	}
	return left
}

func combine(operator string, left, right thunk) thunk {
	return func() any {
		first := left()
		if operator != "||" && operator != "&&" {
			return compare(operator, first, right())
		}
		if truthy(first) == (operator == "||") {
			return first
		}
		return right()
	}
}

func (p *parser) unary() thunk {
	if p.accept("!") {
		operand := p.unary()
		return func() any { return !truthy(operand()) }
	}
	value := p.primary()
	for {
		parent := value
		var key thunk
		switch {
		case p.accept("."):
			key = constant(p.token)
			if p.token == "*" {
				key = constant(wildcard{})
			} else if !isName(p.token) {
				return p.fail("a name is missing after the dot")
			}
			p.advance()
		case p.accept("["):
			key = constant(wildcard{})
			if !p.accept("*") {
				key = p.binary(0)
			}
			p.expect("]")
		default:
			return value
		}
		value = func() any { return index(parent(), key()) }
	}
}

func (p *parser) primary() thunk {
	token := p.advance()
	switch name := strings.ToLower(token); {
	case token == "":
		return p.fail("a value is missing")
	case token == "(":
		defer p.expect(")")
		return p.binary(0)
	case token[0] == '\'' && len(token) > 1:
		return constant(strings.ReplaceAll(token[1:len(token)-1], "''", "'"))
	case startsNumber(token) && !math.IsNaN(toNumber(token)):
		return constant(toNumber(token))
	case !isName(token):
		return p.fail("%q is unexpected; text goes between single quotes", token)
	case name == "true" || name == "false":
		return constant(name == "true")
	case name == "null":
		return constant(nil)
	case p.accept("("):
		return p.call(name)
	case p.scope.Contexts[name] == nil:
		return p.fail("there is no context named %q", token)
	default:
		return constant(p.scope.Contexts[name])
	}
}

func (p *parser) call(name string) thunk {
	var args []thunk
	for more := p.token != ")"; more; more = p.accept(",") {
		args = append(args, p.binary(0))
	}
	p.expect(")")
	statuses := map[string]bool{
		"success": !p.scope.Failed, "failure": p.scope.Failed, "always": true, "cancelled": false,
	}
	if status, ok := statuses[name]; ok {
		p.asksStatus = true
		return constant(status)
	}
	limits, ok := arity[name]
	if !ok {
		return p.fail("there is no function named %q", name)
	}
	if len(args) < limits.least || len(args) > limits.most {
		return p.fail("%s does not take %d arguments", name, len(args))
	}
	return func() any {
		values := make([]any, len(args))
		for i, arg := range args {
			values[i] = arg()
		}
		value, err := p.scope.apply(name, values)
		if err != nil {
			p.fail("%s: %w", name, err)
		}
		return value
	}
}
