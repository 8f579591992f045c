package main

import "github.com/handoff/handoff/internal/model/modeltest"

// madeUpPrice gives the scripted model's calls a cost to show.
var madeUpPrice = map[string]any{
	"name":  modeltest.Model,
	"price": map[string]float64{"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75},
}
