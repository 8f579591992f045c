package agent

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/agent/mcp"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/model"
)

func TestTheLongCacheIsUsedFromTheFirstLongWaitOn(t *testing.T) {
	now := time.Now()
	var cache cacheRecord
	assert.False(t, cache.needsLonger(now))
	cache.lastReply = now
	assert.False(t, cache.needsLonger(now.Add(4*time.Minute)))
	assert.True(t, cache.needsLonger(now.Add(6*time.Minute)))
	assert.True(t, cache.needsLonger(now))
}

func TestALoadedToolNamesTheFirstCallThatLoadedIt(t *testing.T) {
	server := &mcp.Server{}
	server.Name = "browser"
	set := toolset{byName: map[string]agentTool{}}
	set.add(agentTool{Definition: tool.Definition{Name: "view"}})
	set.add(agentTool{Definition: tool.Definition{Name: "click"}, server: server})
	var messages []model.Message
	for _, id := range []string{"failed", "first", "second"} {
		call := model.ToolCall{ID: id, Name: loadTool, Arguments: json.RawMessage(`{"server":"browser"}`)}
		messages = append(messages, model.Message{Calls: []model.ToolCall{call}}, model.Message{Failed: id == "failed"})
	}
	assert.Equal(t, []model.Tool{{Name: "view"}, {Name: "click", LoadedBy: "first"}}, set.offeredAfter(messages))
}
