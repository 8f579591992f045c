package main

import (
	"fmt"
	"strings"
)

const (
	minTokenLength = 16
	// minTokenVariety is the least number of different characters in a token.
	minTokenVariety = 6
)

// adminToken refuses a token that could be guessed, since no rate limit slows the guessing.
func (e *variables) adminToken() string {
	const name = "HANDOFF_ADMIN_TOKEN"
	token := e.text(name)
	e.require(token == "" || !isGuessable(token), name, fmt.Sprintf(
		"unset, or at least %d characters that do not repeat a pattern; make one with: openssl rand -hex 32",
		minTokenLength,
	))
	return token
}

func isGuessable(token string) bool {
	different := map[rune]bool{}
	for _, r := range token {
		different[r] = true
	}
	if len([]rune(token)) < minTokenLength || len(different) < minTokenVariety {
		return true
	}
	// A token such as "passwordpassword" goes on by repeating its start.
	for period := 1; period < minTokenLength && len(token)-period >= minTokenVariety; period++ {
		if strings.HasPrefix(token, token[period:]) {
			return true
		}
	}
	return false
}
