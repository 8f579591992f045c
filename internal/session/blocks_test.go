package session

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/event"
)

func TestOnlyAToolsResultTellsTheModelWhatToDoAboutABlock(t *testing.T) {
	watch := &blockWatch{stored: map[[2]string]bool{}}
	block := event.FirewallBlocked{Address: "blocked.test:443"}

	watch.admit(block)
	report := watch.report()
	assert.Contains(t, report, "blocked.test:443")
	assert.NotContains(t, report, "your answer", "people read a check's output")

	watch.admit(block)
	assert.Regexp(t, `(?s)blocked\.test:443.*your answer`, watch.notice())
	assert.Empty(t, watch.notice())
}
