//go:build ruleguard

// Package lintrules has the style rules that no stock linter checks. golangci-lint loads it through gocritic.
package lintrules

import "github.com/quasilyte/go-ruleguard/dsl"

func hiddenAssignment(m dsl.Matcher) {
	m.Match(`if $*_ = $*_; $_ { $*_ }`, `if $*_ = $*_; $_ { $*_ } else { $*_ }`, `if $*_ = $*_; $_ { $*_ } else if $*_ { $*_ }`).
		Report(`put this assignment on its own line, before the if`)
}

func orOverErrors(m dsl.Matcher) {
	m.Match(`cmp.Or($first, $*_)`).
		Where(m["first"].Type.Is(`error`)).
		Report(`cmp.Or evaluates all of its arguments, though it reads as if it stopped at the first error: use if`)
}
