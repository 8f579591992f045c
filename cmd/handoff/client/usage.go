package client

import "github.com/handoff/handoff/internal/task"

// Usage is what a task's model calls consumed, as the API gives it.
type Usage struct {
	Calls, Tokens int64
	CostUSD       float64 `json:"cost_usd"`
	Unpriced      int64   `json:"unpriced_calls"`
	Input         int64   `json:"input_tokens"`
	Output        int64   `json:"output_tokens"`
	CacheRead     int64   `json:"cache_read_tokens"`
	CacheWrite    int64   `json:"cache_write_tokens"`
}

// Totals converts the usage to task.Usage, which can format it.
func (u Usage) Totals() task.Usage {
	return task.Usage{
		Spend: task.Spend{Calls: u.Calls, Tokens: u.Tokens, Cost: task.Dollars(u.CostUSD), Unpriced: u.Unpriced},
		Input: u.Input, Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite,
	}
}
