package firewall

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPrivateBlockSuggestsARuleUnlessItIsLinkLocal(t *testing.T) {
	for host, rule := range map[string]string{
		"pkg.corp.test": "https://pkg.corp.test/", "10.1.2.3": "https://10.1.2.3/", "169.254.7.7": "", "fe80::1": "",
	} {
		blocked := privateBlock(origin{scheme: "https", host: host, port: 443})
		assert.Equal(t, rule, blocked.privateRule, host)
		assert.Empty(t, blocked.suggestion, host)
	}
}

func TestARuleIncludesOnlyWhatItWhollyAllows(t *testing.T) {
	for rule, included := range map[string]bool{
		"pkg.corp.test": true, "https://pkg.corp.test/": true, "https://pkg.corp.test/npm/": true,
		"https://pkg.corp.test/npm/one/": false, "http://pkg.corp.test/": false, "other.test": false,
	} {
		assert.Equal(t, included, Includes(rule, "https://pkg.corp.test/npm/"), rule)
	}
}
