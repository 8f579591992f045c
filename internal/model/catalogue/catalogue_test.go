package catalogue

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryLineIsFoundByItsSellerAndName(t *testing.T) {
	for line := range strings.Lines(table) {
		var listed struct {
			Seller Seller
			Name   string
		}
		require.NoError(t, json.Unmarshal([]byte(line), &listed))
		_, found := find(listed.Seller, strings.ToUpper(listed.Name))
		assert.True(t, found, line)
	}
	_, found := find(Anthropic, "claude")
	assert.False(t, found)
}
