package evidence_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/evidence"
)

func request(prompt string) evidence.Request { return evidence.RequestOf("acme/shop", prompt, 0) }

func TestPromptsThatAreMuchTheSame(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"Fix the cart total", "please fix cart total."}:                                 true,
		{"Round prices half up in the cart", "Round all the prices half up in the cart"}: true,
		{"修复购物车", "修复购物车"}:                                                               true,
		{"Round cart prices half up, see #4", "Round cart prices half up"}:               true,
		{"Fix the cart total", "Fix the cart title"}:                                     false,
		{"Fix #1", "Fix #2"}: false,
		{"Work out the cause of #1, then mend it", "Work out the cause of #2, then mend it"}: false,
		{"?", "!"}: false,
	} {
		assert.Equal(t, want, request(pair[0]).Resembles(request(pair[1])), "%q", pair)
	}
}

func TestARequestsIssuesAreFound(t *testing.T) {
	assert.Equal(t, []int{1, 2, 3, 4},
		request("#1, issue 2, Acme/Shop#3, https://github.com/acme/shop/issues/4, acme/other#5, &#6; a#7").Issues)
	assert.Equal(t, []int{9}, evidence.RequestOf("acme/shop", "Like #1", 9).Issues)
	assert.Equal(t, []int{2}, evidence.RequestOfPull("acme/shop", "Round", "Like #1. Fixes #2.").Issues)
}
