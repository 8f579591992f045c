package agent

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

// usageOf returns a reply's usage event, and counts its tokens against the run's limit.
func (r *run) usageOf(reply model.Reply, took time.Duration) event.Usage {
	usage := usageEvent(r.model.Name, reply.Usage)
	usage.Duration = took.Milliseconds()
	return r.team.charge(usage)
}

func usageEvent(modelName string, used model.Usage) event.Usage {
	return event.Usage{
		Model:                modelName,
		InputTokens:          used.Input,
		OutputTokens:         used.Output,
		CacheReadTokens:      used.CacheRead,
		CacheWriteTokens:     used.CacheWrite,
		LongCacheWriteTokens: used.LongCacheWrite,
	}
}

// charge returns the usage with its cost, and counts its tokens against the run's limit.
func (t *team) charge(usage event.Usage) event.Usage {
	if t.cfg.Meter != nil {
		usage.NanoUSD = t.cfg.Meter.Cost(usage)
	}
	t.tokens.Add(usage.Total())
	return usage
}

// chargeFailedCall records a call that was cut off, stopped or refused, since that is paid for too. promptTokens is the
// likely size of its request.
func (r *run) chargeFailedCall(reply model.Reply, promptTokens int64) {
	switch {
	case reply.Uncounted:
		r.record(r.team.charge(r.conv.estimateCall(r.model.Name, reply, promptTokens)))
	case reply.Usage != model.Usage{}:
		r.record(r.usageOf(reply, 0))
	}
}

// chargeLostCalls records the calls that were under way when an earlier run's worker died.
func (t *team) chargeLostCalls() {
	conversations := map[string]*conversation{}
	maps.Copy(conversations, t.history.conversations)
	conversations[""] = &t.main.conv
	for _, id := range slices.Sorted(maps.Keys(conversations)) {
		c := conversations[id]
		if !c.lostCall {
			continue
		}
		modelName := t.main.model.Name
		if c.subagent != nil {
			modelName = cmp.Or(c.subagent.Model, modelName)
		}
		// The main agent's system prompt and tools stand in for a sub-agent's.
		promptTokens := c.tokensWith(t.main.nextRequest)
		if t.cfg.forEngine {
			promptTokens = cmp.Or(c.lastCall.Total(), promptTokens)
		}
		t.main.recordEvents(eventOf(id, t.charge(c.estimateCall(modelName, model.Reply{}, promptTokens))))
	}
}

// estimateCall completes what a provider reported of a call that it never finished counting. It takes the call to be
// like the one before, because the stream shows neither hidden reasoning nor, at OpenAI, what the cache held.
func (c *conversation) estimateCall(modelName string, reply model.Reply, promptTokens int64) event.Usage {
	last := c.lastCall
	usage := usageEvent(modelName, reply.Usage)
	usage.Estimated = true
	usage.OutputTokens = max(usage.OutputTokens, int64(reply.StreamedBytes/bytesPerToken), last.OutputTokens)
	if reply.Usage.Prompt() > 0 {
		return usage
	}
	if last.CacheReadTokens+last.CacheWriteTokens > 0 {
		usage.CacheReadTokens = min(promptTokens, last.Total()-last.OutputTokens)
	}
	usage.InputTokens = promptTokens - usage.CacheReadTokens
	return usage
}
