package local

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

func TestARunHasACostOnlyAtListPrices(t *testing.T) {
	usageAt := func(baseURL string) (total usage) {
		call := event.Usage{Model: "claude-sonnet-5-5", InputTokens: 100_000, CacheReadTokens: 1_000_000}
		call.NanoUSD = ListPrices{model.Config{Provider: model.Anthropic, BaseURL: baseURL}}.Cost(call)
		total.count(event.New(call))
		return total.forJSON()
	}
	assert.Equal(t, new(0.3), usageAt("").CostUSD)
	assert.Contains(t, usageAt("").String(), ", for $0.30")
	assert.Nil(t, usageAt("http://localhost:4000").CostUSD)
	assert.NotContains(t, usageAt("http://localhost:4000").String(), "$")
}
